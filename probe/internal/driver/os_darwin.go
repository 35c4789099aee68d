package driver

import "syscall"

func systemBootID() string {
	id, _ := syscall.Sysctl("kern.bootsessionuuid")
	return id
}
