// Package directml lists the adapters that DirectML can use. They are any vendor's, and have no mask.
package directml

import (
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Vendor is what package probe needs to know.
var Vendor = &driver.Vendor{
	Kind:    device.DirectML,
	Visible: func(all []driver.Reading, _ driver.LookupEnv) ([]driver.Reading, error) { return all, nil },
	Library: dxcoreLibrary,
	Open:    func(h *driver.Host) driver.Source { return &driver.LibrarySource{Host: h, Library: dxcoreLibrary} },
}
