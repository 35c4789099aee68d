//go:build !(linux && cgo)

package nvidia

import (
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

var nvmlLibrary = &driver.Library{
	Name: "NVML",
	Find: func(*driver.Host) (string, error) {
		return "", driver.Absent("this build cannot load libnvidia-ml.so.1 (it takes Linux and cgo)")
	},
}
