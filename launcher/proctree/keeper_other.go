//go:build unix && !linux

package proctree

import (
	"os"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

// Here orphans go to init, so the keeper has no children but the programs.
func adoptOrphans() error { return nil }

// Without /proc the keeper knows only the programs and their process groups.
func descendants() []process { return nil }
func dying(int) bool         { return false }
func commandLine(int) string { return "" }

func spawn(p program, files []uintptr) (int, error) {
	return syscall.ForkExec(p.Path, p.Args, &syscall.ProcAttr{
		Env:   p.Env,
		Files: files,
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
}
