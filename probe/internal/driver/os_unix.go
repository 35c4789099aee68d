//go:build unix

package driver

import (
	"os/exec"
	"syscall"
)

// isolate keeps the terminal's signals from cmd, and has its context's end kill
// whatever it has started too: vendors' tools are often wrapper scripts.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
