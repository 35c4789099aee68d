//go:build linux && cgo

package directml

import (
	"github.com/ebitengine/purego"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// purego could do without cgo, but would make the binary need a dynamic loader,
// and a build without cgo is meant to be static.

func findDXCore(h *driver.Host) (string, error) { return h.FindLibrary("libdxcore.so") }

func lookUp(path, symbol string) (uintptr, error) {
	handle, err := purego.Dlopen(path, purego.RTLD_LAZY)
	if err != nil {
		return 0, err
	}
	return purego.Dlsym(handle, symbol)
}

//go:uintptrescapes
func callC(function uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}
