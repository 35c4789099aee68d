package probe

import (
	"cmp"
	"slices"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/amd"
	"github.com/rankcoord/rankcoord/probe/internal/ascend"
	"github.com/rankcoord/rankcoord/probe/internal/cambricon"
	"github.com/rankcoord/rankcoord/probe/internal/directml"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/internal/kunlunxin"
	"github.com/rankcoord/rankcoord/probe/internal/nvidia"
)

// To add a vendor:
//
//  1. Write a package under internal/ whose Vendor reads the devices and applies
//     the mask. cambricon is the shortest example, and driver has what vendors
//     share. Output that the parser does not understand must be an error,
//     because a device that is left out counts as failed.
//  2. Add it to this list.
//  3. Give it a row in runtimes, in device/runtime.go.
var vendors = []*driver.Vendor{nvidia.Vendor, amd.Vendor, ascend.Vendor, kunlunxin.Vendor, cambricon.Vendor, directml.Vendor}

func init() { driver.ServeIfChild(vendors) }

// vendorsBy lists the vendors in the order of their kinds in prefer.
func vendorsBy(prefer []device.Kind) []*driver.Vendor {
	order := device.Vendors()
	return slices.SortedFunc(slices.Values(vendors), func(a, b *driver.Vendor) int {
		return cmp.Or(
			slices.Index(prefer, a.Kind)-slices.Index(prefer, b.Kind),
			slices.Index(order, a.ID)-slices.Index(order, b.ID),
		)
	})
}
