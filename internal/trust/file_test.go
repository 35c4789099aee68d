package trust

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func writeFile(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestLoadPrefersFileThenVariableThenDefault(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	check := func(file, want string) {
		t.Helper()
		if got, err := Load(file); got != want || err != nil {
			t.Errorf("Load(%q) = %q, %v, want %q", file, got, err, want)
		}
	}
	t.Setenv(envSecret, "")
	check("", "")
	text, _, err := Create("")
	if err != nil {
		t.Fatal(err)
	}
	check("", text)
	t.Setenv(envSecret, "variable\n")
	check("", "variable")
	check(writeFile(t, "\ufefffile\r\n"), "file")
	check(writeFile(t, "\xff\xfea\x00b\x00\r\x00\n\x00"), "ab")
	check(writeFile(t, "\xfe\xff\x00a\x00b"), "ab")
	// What a secret's bytes derive must never change, whether or not they are text.
	check(writeFile(t, "\x9c\x00\xffrandom"), "\x9c\x00\xffrandom")
	check(writeFile(t, "two\r\nlines\r\n"), "two\r\nlines")
}

func TestBadFileIsNotTakenForNoSecret(t *testing.T) {
	for want, file := range map[string]string{
		"cannot read":        filepath.Join(t.TempDir(), "missing"),
		"no byte-order mark": writeFile(t, "a\x00b\x00"),
		"is empty":           writeFile(t, "\n"),
		"is larger":          writeFile(t, strings.Repeat("x", maxFileSize+1)),
	} {
		if _, err := Load(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestRacingCreatorsAgree(t *testing.T) {
	file := filepath.Join(t.TempDir(), "new", "secret")
	texts := make([]string, 16)
	var winners atomic.Int32
	var wg sync.WaitGroup
	for i := range texts {
		wg.Go(func() {
			text, created, err := Create(file)
			if err != nil {
				t.Error(err)
			}
			if texts[i] = text; created {
				winners.Add(1)
			}
		})
	}
	wg.Wait()
	for _, text := range texts {
		if text != texts[0] || parse(t, text) == nil {
			t.Fatalf("the creators got %q", texts)
		}
	}
	if winners.Load() != 1 {
		t.Errorf("%d say that they created it", winners.Load())
	}
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
	if left, _ := os.ReadDir(filepath.Dir(file)); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}
