package cmdline

import "syscall"

// passedSignals lists the signals that go to the workers and stop nothing. Windows has none.
func passedSignals() []syscall.Signal { return nil }

// catchable returns the named signal, or 0 if it cannot serve to stop a job.
func catchable(name string) syscall.Signal {
	return map[string]syscall.Signal{
		"SIGTERM": syscall.SIGTERM, "SIGINT": syscall.SIGINT, "SIGHUP": syscall.SIGHUP, "SIGQUIT": syscall.SIGQUIT,
	}[name]
}
