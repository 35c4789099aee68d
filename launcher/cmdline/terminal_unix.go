//go:build unix

package cmdline

import (
	"os"

	"golang.org/x/sys/unix"
)

// terminalGroup returns this process's group, if it has a controlling terminal.
func terminalGroup() (group int, ok bool) {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return 0, false
	}
	defer terminal.Close()
	group, _ = unix.Getpgid(0)
	return group, true
}
