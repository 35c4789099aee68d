//go:build !linux

package driver

import (
	"os"
	"os/exec"
)

func ownExecutable() (string, error) { return os.Executable() }

// MayOpen reports whether a device node exists.
func MayOpen(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// dieWithThread does nothing: only Linux has such a signal.
func dieWithThread(*exec.Cmd) {}
