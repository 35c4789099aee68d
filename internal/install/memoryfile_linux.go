package install

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// MemoryFile returns an empty file that is in no folder, so no full disk can harm it and no
// kill can leave it behind. Until it is closed, its name is a path through this process. Children
// can open that too, and so need inherit no descriptor that a wrapper could close.
func MemoryFile(label string) (*os.File, error) {
	// This is the process's id in the namespace that /proc shows, which need not be its own.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("rankcoord-"+label, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), fmt.Sprintf("/proc/%s/fd/%d", self, fd)), nil
}
