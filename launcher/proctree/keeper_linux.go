package proctree

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// executable names this program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// spawn starts p. A child has the affinity of the thread that forks it.
func spawn(p program, files []uintptr) (int, error) {
	if len(p.CPUs) > 0 {
		var before, bound unix.CPUSet
		if err := unix.SchedGetaffinity(0, &before); err != nil {
			return 0, fmt.Errorf("read the CPU affinity: %w", err)
		}
		for _, cpu := range p.CPUs {
			bound.Set(cpu)
		}
		if err := unix.SchedSetaffinity(0, &bound); err != nil {
			return 0, fmt.Errorf("bind to CPUs %v: %w", p.CPUs, err)
		}
		defer func() { _ = unix.SchedSetaffinity(0, &before) }()
	}
	return syscall.ForkExec(p.Path, p.Args, &syscall.ProcAttr{
		Env:   p.Env,
		Files: files,
		Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
	})
}
