//go:build !windows && !(linux && cgo)

package directml

import (
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

var dxcoreLibrary = &driver.Library{
	Name: "DXCore",
	Find: func(*driver.Host) (string, error) {
		return "", driver.Absent("this build cannot load DXCore (it takes Windows, or Linux and cgo)")
	},
}
