package cmdline

import (
	"maps"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Complete adds to an assignment without a device what only the launcher knows
// about the devices that its worker may find for itself.
func (l *Launch) Complete(a api.Assignment, lookupEnv func(string) (string, bool)) api.Assignment {
	if a.Device.Kind != device.CPU {
		return a
	}
	a.Env = maps.Clone(a.Env)
	if l.noDevices {
		a.Env["COORD_NO_DEVICE"] = "1" // or the Python package would take the CPU for a choice
	}
	if l.Settings.VirtualLocalRank {
		// Each worker has its own entry of the launcher's mask, as under torchrun.
		const mask = "CUDA_VISIBLE_DEVICES"
		a.Env[mask] = strconv.Itoa(a.LocalRank)
		if inherited, set := lookupEnv(mask); set {
			entries := strings.Split(inherited, ",")
			a.Env[mask] = strings.TrimSpace(entries[a.LocalRank%len(entries)])
		}
	}
	return a
}
