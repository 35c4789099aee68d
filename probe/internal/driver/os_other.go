//go:build !linux

package driver

import (
	"os"
	"os/exec"
)

func ownExecutable() (string, error) { return os.Executable() }

func access(path string) error {
	_, err := os.Stat(path)
	return err
}

// dieWithThread does nothing: only Linux has such a signal.
func dieWithThread(*exec.Cmd) {}
