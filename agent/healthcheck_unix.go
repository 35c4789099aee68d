//go:build unix

package agent

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand runs a line in a process group of its own, all of which the end of ctx kills.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}
