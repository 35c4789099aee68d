package workerenv

import (
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// DevicesOf says which of a node's devices a local rank has. Ranks that outnumber the devices take them in turn.
func DevicesOf(localRank, ranks, devices int) (first, count int) {
	if devices == 0 {
		return 0, 0
	}
	count = max(devices/ranks, 1)
	return localRank * count % devices, count
}

// sight is the devices that a rank can see, and the mask that makes it so.
type sight struct {
	devices  []device.Info
	ordinals []int
	mask     map[string]string
	// shared is set if the devices begin with all of the seat's, and not with the rank's own.
	shared bool
}

// sightOf lets a rank see all of the job's devices on the node where it can,
// because one device for each process breaks some NCCL set-ups.
func (p *Part) sightOf(localRank int) sight {
	seen := sight{devices: p.Seat.DevicesIn(p.Offer), shared: !p.seesOnlyOwn(localRank)}
	if len(seen.devices) == 0 {
		return seen
	}
	if seen.shared {
		seen.devices = p.withVisible(seen.devices)
	} else {
		first, each := DevicesOf(localRank, p.Seat.Ranks, len(seen.devices))
		seen.devices = seen.devices[first : first+each]
	}
	seen.mask, seen.ordinals = device.Mask(seen.devices, p.Terms.DeviceIDs == api.ByUUID)
	return seen
}

func (p *Part) seesOnlyOwn(localRank int) bool {
	first, each := DevicesOf(localRank, p.Seat.Ranks, len(p.Seat.Devices))
	return each > 0 && (p.Offer.Devices[p.Seat.Devices[first]].Alone() || p.Offer.Launcher.Settings().VirtualLocalRank)
}

// own returns a local rank's devices, which are among those that it sees.
func (p *Part) own(localRank int, seen sight) []api.Device {
	first, each := DevicesOf(localRank, p.Seat.Ranks, len(p.Seat.Devices))
	if each == 0 {
		return []api.Device{{Info: device.Info{Kind: device.CPU, Name: "cpu"}}}
	}
	if !seen.shared {
		first = 0
	}
	own := make([]api.Device, each)
	for i := range own {
		own[i] = api.Device{Info: seen.devices[first+i], Ordinal: seen.ordinals[first+i]}
	}
	return own
}

// refs lists the devices by ordinal, or none if their runtime has no mask.
func (s sight) refs() []api.DeviceRef {
	if len(s.mask) == 0 {
		return nil
	}
	refs := make([]api.DeviceRef, len(s.devices))
	for i, d := range s.devices {
		refs[s.ordinals[i]] = api.DeviceRef{Index: d.Index, UUID: d.UUID, Partition: d.Partition, PCIAddress: d.PCIAddress}
	}
	return refs
}

// withVisible returns the job's devices and after them the seat's visible ones.
// Scripts choose their device by LOCAL_RANK, so it leaves out any that would change
// an ordinal of the job's, as a lower index does where the runtime sorts its mask.
func (p *Part) withVisible(assigned []device.Info) []device.Info {
	masked := assigned
	for _, position := range p.Seat.Visible {
		d := p.Offer.Devices[position]
		_, before := device.Mask(masked, false)
		_, after := device.Mask(append(slices.Clip(masked), d), false)
		if !d.Alone() && slices.Equal(before[:len(assigned)], after[:len(assigned)]) {
			masked = append(masked, d)
		}
	}
	return masked
}
