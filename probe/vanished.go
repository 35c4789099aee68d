package probe

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// vanished returns a failed device for each that this prober has never seen, but that has a
// fault on record or that Slurm has counted. A GPU that has fallen off the bus is simply
// missing from the next program's list, and one worker for each device would be one too few.
//
// Neither says whose the device was, so the caller gives them to its first vendor
// that has any, along with how many that one offers. The caller holds p.mu.
func (p *Prober) vanished(m *monitor, offered int) (devices []device.Device) {
	if len(p.opts.Device.Indices) > 0 || slices.ContainsFunc(p.monitors, p.failing) {
		return nil // they were not asked for, or may be among the devices that cannot be listed
	}
	unseen := maps.Clone(p.faults)
	for _, other := range p.monitors {
		for _, e := range other.inventory {
			delete(unseen, identity(e.Info))
		}
	}
	if offered == 0 || !p.wantsAll(m, len(unseen)) {
		clear(unseen)
	}
	for granted := grantedBySlurm(m.vendor); offered+len(unseen) < granted; {
		unseen[fmt.Sprintf("%s/%s/missing-%d", BootID(), p.opts.Name, len(unseen))] = fmt.Sprintf("Slurm gave this node %d GPUs, and the driver lists %d of them", granted, offered)
	}
	index := 0
	for _, id := range slices.Sorted(maps.Keys(unseen)) {
		for slices.ContainsFunc(m.inventory, func(e entry) bool { return e.Index == index }) {
			index++
		}
		// As its UUID, an identity stays the same whatever it was made of.
		info := device.Info{Kind: m.vendor.Kind, Vendor: m.vendor.ID, Index: index, UUID: id, Name: "missing device", Simulated: m.inline}
		devices, index = append(devices, device.Device{Info: info, Health: device.Failed, Reason: unseen[id]}), index+1
	}
	return devices
}

// wantsAll reports whether this process would have been offered so many more of a
// vendor's devices. It would not if it has chosen among them and has what it chose,
// or if the bus has still more, as it does for a container that was given a few.
func (p *Prober) wantsAll(m *monitor, more int) bool {
	if more == 0 || masked(m.vendor) && m.maskErr == nil {
		return false
	}
	return m.inline || p.countOnBus(m.vendor.PCI) <= len(m.inventory)+more
}

// grantedBySlurm is how many of a vendor's GPUs this process should have, or 0 if Slurm
// does not say. A shorter mask is the share of one task, or the user's own choice.
func grantedBySlurm(v *driver.Vendor) int {
	if v.Kind != device.GPU {
		return 0
	}
	granted, told := driver.Number(os.Getenv("SLURM_GPUS_ON_NODE"))
	if list := cmp.Or(os.Getenv("SLURM_STEP_GPUS"), os.Getenv("SLURM_JOB_GPUS")); !told && list != "" && masked(v) {
		granted = strings.Count(list, ",") + 1
	}
	for _, name := range device.MaskVariables(v.ID) {
		if mask, set := driver.FindMask(os.LookupEnv, name); set {
			granted = min(granted, mask.Len())
		}
	}
	return min(granted, maxDevices)
}
