//go:build unix

package cmdline

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// passedSignals lists the signals that go to the workers and, unless they are
// among the StopSignals, stop nothing. Batch systems warn of a time limit with them.
func passedSignals() []syscall.Signal { return []syscall.Signal{unix.SIGUSR1, unix.SIGUSR2} }

// catchable returns the named signal, or 0 if it cannot serve to stop a job.
func catchable(name string) syscall.Signal {
	switch sig := unix.SignalNum(name); sig {
	case unix.SIGKILL, unix.SIGSTOP, unix.SIGCHLD, unix.SIGPIPE, unix.SIGURG:
		return 0 // uncatchable, or raised by the launcher's own work
	default:
		return sig
	}
}
