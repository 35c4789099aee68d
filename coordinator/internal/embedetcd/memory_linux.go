package embedetcd

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// linkToMemory makes path, until release is called, open a file that belongs to
// no mounted file system. Where that cannot be done, path is an ordinary file.
func linkToMemory(path string) (release func()) {
	fd, err := unix.MemfdCreate("rankcoord-store", unix.MFD_CLOEXEC)
	if err != nil {
		return func() {}
	}
	target := fmt.Sprint("/proc/self/fd/", fd)
	if _, err := os.Stat(target); err == nil {
		_ = os.Symlink(target, path)
	}
	return func() { unix.Close(fd) }
}
