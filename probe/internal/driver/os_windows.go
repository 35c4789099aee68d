package driver

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows/registry"
)

// systemBootID joins the machine's name to Windows's count of its boots.
func systemBootID() string {
	const path = `SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if err != nil {
		return ""
	}
	defer key.Close()
	boots, _, err := key.GetIntegerValue("BootId")
	if err != nil {
		return ""
	}
	name, _ := os.Hostname()
	return fmt.Sprintf("%s-%d", name, boots)
}

// isolate keeps the console's Ctrl-C from cmd.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
