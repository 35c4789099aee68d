package device

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Alone reports whether a process that uses the device can use no other, as
// with a MIG slice. Give [Mask] that rank's device only.
func (d Info) Alone() bool { return d.MIG }

// Mask returns the variables that show a worker exactly these devices, which
// are of one vendor and in local-rank order. ordinals[i] is the number by which
// the worker then knows devices[i]. env is never nil.
//
// byUUID asks for a mask that also holds inside a container. It is honoured
// where the runtime reads UUIDs and each device has one to itself. MIG slices
// are always named by UUID. DirectML has no mask, so an ordinal is an index.
func Mask(devices []Info, byUUID bool) (env map[string]string, ordinals []int) {
	env = map[string]string{}
	if len(devices) == 0 {
		return env, nil
	}
	ordinals = make([]int, len(devices))
	rt := runtimeOf(devices[0].Vendor)
	if len(rt.masks) == 0 {
		for i, d := range devices {
			ordinals[i] = d.Index
		}
		return env, ordinals
	}

	order := make([]int, len(devices))
	for i := range order {
		order[i] = i
	}
	if rt.ascending {
		slices.SortStableFunc(order, func(a, b int) int { return devices[a].Index - devices[b].Index })
	}
	byUUID = byUUID || slices.ContainsFunc(devices, func(d Info) bool { return d.Alone() || d.MaskByUUID })
	byUUID = byUUID && rt.uuids && !slices.ContainsFunc(devices, Info.lacksOwnUUID)
	entries, counted := make([]string, len(devices)), make([]string, len(devices))
	for ordinal, i := range order {
		ordinals[i], counted[ordinal] = ordinal, strconv.Itoa(ordinal)
		if byUUID {
			entries[ordinal] = devices[i].UUID
		} else {
			entries[ordinal] = strconv.Itoa(devices[i].Index)
		}
	}

	variables := rt.masks[:1]
	if rt.aliases {
		variables = rt.masks
	}
	for _, name := range variables {
		env[name] = strings.Join(entries, ",")
	}
	if rt.passThrough != "" {
		env[rt.passThrough] = strings.Join(counted, ",")
	}
	maps.Copy(env, rt.fixed)
	return env, ordinals
}

// lacksOwnUUID is also true of partitions, which share their GPU's UUID.
func (d Info) lacksOwnUUID() bool { return d.UUID == "" || d.Partition != "" && !d.MIG }
