package probe

import (
	"maps"
	"os"
	"slices"

	"github.com/rankcoord/rankcoord/probe/device"
)

// vanished returns a failed device for each fault on record whose device this
// prober has never seen. A GPU that has fallen off the bus is simply missing from
// the next program's list, and one worker for each device would be one too few.
//
// The record does not say whose the device was, so the caller gives them to its
// first vendor that has any. The caller holds p.mu.
func (p *Prober) vanished(m *monitor) (devices []device.Device) {
	unseen := maps.Clone(p.faults)
	for _, other := range p.monitors {
		if p.failing(other) {
			return nil // they may be among the devices that it cannot list
		}
		for _, e := range other.inventory {
			delete(unseen, identity(e.Info))
		}
	}
	if len(unseen) == 0 || !p.wantsAll(m, len(unseen)) {
		return nil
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
	masked := slices.ContainsFunc(device.MaskVariables(m.vendor.ID), func(name string) bool { _, set := os.LookupEnv(name); return set })
	if len(p.opts.Device.Indices) > 0 || masked && m.maskErr == nil {
		return false
	}
	return m.inline || p.countOnBus(m.vendor.PCI) <= len(m.inventory)+more
}
