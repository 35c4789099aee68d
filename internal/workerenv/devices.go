package workerenv

import (
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
)

// OwnDevices returns a list of an assignment's devices, also where it has only one. The caller may change it.
func OwnDevices(a api.Assignment) []api.Device {
	if len(a.Devices) == 0 {
		return []api.Device{a.Device}
	}
	return slices.Clone(a.Devices)
}

// Renumber corrects the frameworks' variables in a.Env, after the ordinals of a's devices have changed.
func Renumber(a api.Assignment) {
	for name, value := range (variables{
		"DEVICE_ID":            itoa(a.Device.Ordinal),
		"JAX_LOCAL_DEVICE_IDS": ordinalsOf(a),
		"FLAGS_selected_" + string(a.Device.Kind) + "s": ordinalsOf(a),
	}) {
		if _, set := a.Env[name]; set {
			a.Env[name] = value
		}
	}
}

// ordinalsOf lists a worker's own devices as its runtime numbers them.
func ordinalsOf(a api.Assignment) string {
	var list []string
	for _, d := range OwnDevices(a) {
		list = append(list, itoa(d.Ordinal))
	}
	return strings.Join(list, ",")
}
