package embedetcd

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// memoryFile returns the path, until release is called, of a file that belongs to no mounted file system.
func memoryFile(name string) (path string, release func(), err error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return "", nil, err
	}
	path = fmt.Sprint("/proc/self/fd/", fd)
	if _, err := os.Stat(path); err != nil {
		unix.Close(fd)
		return "", nil, err
	}
	return path, func() { unix.Close(fd) }, nil
}
