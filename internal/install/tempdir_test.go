package install

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTempDir(t *testing.T) {
	usual := t.TempDir()
	t.Setenv("TMPDIR", usual)
	if got := TempDir(); got != usual {
		t.Errorf("got %s, want %s", got, usual)
	}
	if left, _ := os.ReadDir(usual); len(left) > 0 {
		t.Errorf("the trial left %v", left)
	}

	t.Setenv("TMPDIR", filepath.Join(usual, "missing"))
	if got := TempDir(); !HasRoom(got) {
		t.Errorf("got %s, which cannot be written to", got)
	}
}
