package agent

import (
	"errors"
	"os"
	"testing"
)

func TestAWriteCutShortLeavesTheValueBefore(t *testing.T) {
	dir := t.TempDir()
	reopen := func(want string) *stateFile {
		t.Helper()
		file, got, err := openStateFile(dir)
		if err != nil || string(got) != want {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
		return file
	}
	file := reopen("")
	for _, value := range []string{"a first and long value", "a second", "3rd"} {
		if err := file.write([]byte(value)); err != nil {
			t.Fatal(err)
		}
		reopen(value)
	}
	whole, err := os.ReadFile(file.path(file.serial))
	if err != nil {
		t.Fatal(err)
	}
	for _, damaged := range [][]byte{nil, whole[:3], append(whole[:len("3 3 ")], "1\nxyz"...)} {
		if err := os.WriteFile(file.path(file.serial), damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		reopen("a second")
	}
}

func TestAWriteThatFailsLeavesNoValue(t *testing.T) {
	file := &stateFile{dir: t.TempDir()}
	if err := errors.Join(file.write([]byte("old")), os.Mkdir(file.path(0), 0o700)); err != nil {
		t.Fatal(err)
	}
	if file.write([]byte("new")) == nil || os.Remove(file.path(0)) != nil {
		t.Fatal("a folder did not stand in the way")
	}
	if _, got, err := openStateFile(file.dir); got != nil || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
