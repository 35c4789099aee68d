package launcher

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Translate rewrites an assignment's mask and ordinals for a process that sees
// the devices in visible. The other workers' devices drop out of the mask if
// they cannot be seen; one of the worker's own is an error.
func Translate(a api.Assignment, visible probe.Report) (api.Assignment, error) {
	own := workerenv.OwnDevices(a)
	masked, places := keepVisible(a, own, visible)
	mask, ordinals, err := probe.Translate(visible, masked, namesByUUID(a))
	if err != nil {
		return a, err
	}
	for i, place := range places {
		own[i].Ordinal = ordinals[place]
	}
	if a.Device.Ordinal == a.LocalRank && own[0].Ordinal != a.LocalRank {
		a.Warnings = append(slices.Clip(a.Warnings), fmt.Sprintf(
			"the worker's device has the ordinal %d here, so it must not be chosen by LOCAL_RANK, which is %d", own[0].Ordinal, a.LocalRank))
	}

	a.Device, a.SecondaryDevice = own[0], own[min(1, len(own)-1)]
	if len(a.Devices) > 0 {
		a.Devices = own
	}
	if len(a.VisibleDevices) > 0 {
		a.VisibleDevices = make([]api.DeviceRef, len(masked))
		for i, d := range masked {
			a.VisibleDevices[ordinals[i]] = api.DeviceRef{Index: d.Index, UUID: d.UUID, Partition: d.Partition, PCIAddress: d.PCIAddress}
		}
	}
	a.Env = maps.Clone(a.Env)
	maps.Copy(a.Env, mask)
	workerenv.Renumber(a)
	return a, nil
}

// keepVisible returns the devices of the new mask, and the place among them of each of own.
func keepVisible(a api.Assignment, own []api.Device, visible probe.Report) (masked []device.Info, places []int) {
	places = make([]int, len(own))
	if len(a.VisibleDevices) == 0 { // the runtime has no mask
		for i, d := range own {
			masked, places[i] = append(masked, d.Info), i
		}
		return masked, places
	}
	for ordinal, ref := range a.VisibleDevices {
		if i := slices.IndexFunc(own, func(d api.Device) bool { return d.Ordinal == ordinal }); i >= 0 {
			places[i] = len(masked)
			masked = append(masked, own[i].Info)
			continue
		}
		peer := device.Info{
			Kind: a.Device.Kind, Vendor: a.Device.Vendor, Simulated: a.Device.Simulated,
			Index: ref.Index, UUID: ref.UUID, Partition: ref.Partition, PCIAddress: ref.PCIAddress,
		}
		if _, _, err := probe.Translate(visible, []device.Info{peer}, false); err == nil {
			masked = append(masked, peer)
		}
	}
	return masked, places
}

func namesByUUID(a api.Assignment) bool {
	return a.Device.UUID != "" && slices.ContainsFunc(device.MaskVariables(a.Device.Vendor), func(name string) bool {
		return strings.Contains(a.Env[name], a.Device.UUID)
	})
}
