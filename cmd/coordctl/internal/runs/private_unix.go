//go:build unix

package runs

import (
	"os"
	"syscall"
)

// isPrivate reports whether a file is this user's, and closed to everybody else.
func isPrivate(file *os.File) bool {
	info, err := file.Stat()
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode().Perm()&0o077 == 0
}
