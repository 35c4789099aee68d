//go:build unix

package supervise

import (
	"os"
	"syscall"
)

// readNow reads what a pipe holds without waiting for more.
func readNow(file *os.File, buffer []byte) (n int) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	return n
}
