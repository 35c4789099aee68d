//go:build linux

package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// Disk returns the path of a tmpfs with some mount options, such as "size=16m".
// It needs root. The mount is in a namespace of its own, and goes with the test.
func Disk(t testing.TB, options string) string {
	t.Helper()
	dir := t.TempDir()
	holder := Start(t, nil, "unshare", "--mount", "sh", "-ec", `mount -t tmpfs -o "$0" none "$1"; echo mounted; exec sleep infinity`, options, dir)
	holder.Await("mounted")
	return fmt.Sprintf("/proc/%d/root%s", holder.PID(), dir)
}

// Fill uses up the space of a Disk, until free is called.
func Fill(t testing.TB, disk string) (free func()) {
	t.Helper()
	f, err := os.Create(filepath.Join(disk, "filler"))
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) || f.Close() != nil {
		t.Fatalf("filling %s: %v", disk, err)
	}
	return func() { _ = os.Remove(f.Name()) }
}
