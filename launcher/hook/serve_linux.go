package hook

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// serve keeps content in memory for good, and returns a path to it. Workers open
// it through this process, so they inherit no descriptor that a wrapper could close.
func serve(content []byte) (string, error) {
	// This is the process's id in the namespace that /proc shows, which need not be its own.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return "", err
	}
	fd, err := unix.MemfdCreate("rankcoord-hook", unix.MFD_CLOEXEC)
	if err != nil {
		return "", os.NewSyscallError("memfd_create", err)
	}
	path := fmt.Sprintf("/proc/%s/fd/%d", self, fd)
	if err := os.WriteFile(path, content, 0); err != nil {
		unix.Close(fd)
		return "", err
	}
	return path, nil
}
