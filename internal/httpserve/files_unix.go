//go:build unix

package httpserve

import (
	"math"
	"syscall"
)

// fileLimit returns how many files and connections the process may have open. Go raises it to the hard limit at the start.
func fileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// hasOpen reports whether the process has at least so many files open. A new
// file gets the lowest number that is free, so this takes no counting.
func hasOpen(files int) bool {
	fd, err := syscall.Open("/", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err == syscall.EMFILE || err == syscall.ENFILE
	}
	_ = syscall.Close(fd)
	return fd >= files
}
