package directml

import (
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

func findDXCore(*driver.Host) (string, error) {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return "", err
	}
	path := filepath.Join(system, "dxcore.dll")
	if _, err := os.Stat(path); err != nil {
		return "", driver.Absent("dxcore.dll is not installed")
	}
	return path, nil
}

func lookUp(path, symbol string) (uintptr, error) {
	handle, err := windows.LoadLibraryEx(path, 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	if err != nil {
		return 0, err
	}
	return windows.GetProcAddress(handle, symbol)
}

//go:uintptrescapes
func callC(function uintptr, args ...uintptr) uintptr {
	result, _, _ := syscall.SyscallN(function, args...)
	return result
}
