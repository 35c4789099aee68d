package probe

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Translate is [device.Mask] for a process that may number the devices otherwise
// than the agent that assigned them, as in a container or a cgroup. visible is
// that process's own report.
//
// It finds each assigned device by UUID and partition, else by PCI address,
// else, where the vendor tells neither, by index. It refuses a device that it
// cannot find. Simulated devices pass through unchanged.
func Translate(visible Report, assigned []device.Info, byUUID bool) (env map[string]string, ordinals []int, err error) {
	local := slices.Clone(assigned)
	for i, want := range assigned {
		if want.Simulated || want.Kind == device.CPU {
			continue
		}
		at := slices.IndexFunc(visible.Devices, func(d device.Device) bool {
			// A lost device keeps only its index, which here may mean another one.
			return resemble(&d.Info, &want) && (anonymous(want) || !anonymous(d.Info))
		})
		if at < 0 {
			return nil, nil, visible.withNotes(fmt.Errorf(
				"the assigned device %s (%s) is not visible here: give it to this container or cgroup, and unset any mask that hides it",
				label(want), driver.Printable(cmp.Or(want.UUID, want.PCIAddress, want.LUID, want.Name))))
		}
		local[i] = visible.Devices[at].Info
	}
	env, ordinals = device.Mask(local, byUUID)
	return env, ordinals, nil
}
