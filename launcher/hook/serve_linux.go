package hook

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// MemoryFile returns an empty file that is in no folder. Its name is a path through this
// process, so workers can open it, and inherit no descriptor that a wrapper could close.
func MemoryFile() (*os.File, error) {
	// This is the process's id in the namespace that /proc shows, which need not be its own.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("rankcoord-hook", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), fmt.Sprintf("/proc/%s/fd/%d", self, fd)), nil
}
