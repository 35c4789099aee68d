package probe

import (
	"cmp"
	"slices"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// inventory is every device that a vendor has ever listed, at its latest reading.
type inventory []entry

type entry struct {
	driver.Reading
	// offered is decided when the device is first seen. Losing a device can
	// renumber the rest, and a mask of indices must not then take in a stranger's.
	offered bool
	gone    bool
}

// update takes in a complete reading. offer has the indices that the masks and
// the selector leave, in their order.
func (inv inventory) update(fresh []driver.Reading, offer []int) inventory {
	taken := make([]bool, len(fresh))
	take := func(e *entry, match func(a, b *device.Info) bool) bool {
		for i := range fresh {
			if !taken[i] && match(&e.Info, &fresh[i].Info) {
				taken[i] = true
				e.follow(fresh[i])
				return true
			}
		}
		return false
	}
	// Certain matches go first, so that a vague one cannot take another's reading.
	for i := range inv {
		inv[i].gone = !take(&inv[i], identical)
	}
	for i := range inv {
		if e := &inv[i]; e.gone && !take(e, resemble) {
			e.Reading = driver.Reading{Device: device.Device{Info: e.Info}}
			e.Lose("the driver no longer lists it")
		}
	}

	inv = slices.Grow(inv, max(len(fresh)-len(inv), 0))
	for _, index := range offer {
		if i := slices.IndexFunc(fresh, driver.HasIndex(index)); !taken[i] {
			taken[i] = true
			inv = append(inv, entry{Reading: fresh[i], offered: true})
		}
	}
	for i, r := range fresh {
		if !taken[i] {
			inv = append(inv, entry{Reading: r})
		}
	}
	return inv
}

// follow replaces the entry's reading, but not the identity that jobs know it by.
func (e *entry) follow(d driver.Reading) {
	switch {
	case anonymous(e.Info):
	case anonymous(d.Info) || d.Lost:
		d.Info = e.Info // a lost device tells little more than its index
	default:
		d.UUID = e.UUID
	}
	e.Reading, e.gone = d, false
}

func anonymous(d device.Info) bool { return d.UUID == "" && d.PCIAddress == "" && d.LUID == "" }

func identity(d device.Info) string {
	if d.UUID != "" {
		return d.Identity("") // spares simulated devices the boot id's file
	}
	return d.Identity(BootID())
}

// identical is [resemble] for two descriptions that tell the same things.
func identical(a, b *device.Info) bool {
	return a.UUID == b.UUID && a.PCIAddress == b.PCIAddress && resemble(a, b)
}

// resemble reports whether a and b describe one device, going by the best
// evidence that both of them have.
func resemble(a, b *device.Info) bool {
	switch {
	case a.Kind != b.Kind || a.Vendor != b.Vendor || cmp.Or(a.Partition, "0") != cmp.Or(b.Partition, "0"):
		return false
	case a.UUID != "" && b.UUID != "":
		return a.UUID == b.UUID
	case a.PCIAddress != "" && b.PCIAddress != "":
		return a.PCIAddress == b.PCIAddress
	case a.LUID != "" && b.LUID != "":
		return a.LUID == b.LUID
	}
	return a.Index == b.Index
}
