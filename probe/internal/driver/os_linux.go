package driver

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func systemBootID() string { return new(Host).Text("/proc/sys/kernel/random/boot_id") }

// ownExecutable still names this program after an upgrade has replaced its file.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

// access asks without opening, which would wake a sleeping device.
func access(path string) error { return unix.Access(path, unix.R_OK|unix.W_OK) }

// dieWithThread has the kernel kill cmd when the thread that starts it ends.
func dieWithThread(cmd *exec.Cmd) { cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL }
