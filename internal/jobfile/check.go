package jobfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/topology"
	"github.com/rankcoord/rankcoord/probe/device"
)

const (
	maxSpares       = 1024
	defaultLastCall = api.Duration(10 * time.Second)
)

// Check validates a spec and returns its canonical form, with the defaults filled
// in, so that two ways to write one job compare equal. Checking the result again
// changes nothing, and nothing that spec points to is modified.
func Check(spec api.JobSpec) (api.JobSpec, error) {
	if err := CheckName("job", spec.Name); err != nil {
		return api.JobSpec{}, err
	}
	// Each step may rely on those before it.
	for _, step := range []func(*api.JobSpec) error{
		checkCounts, checkSize, checkDevice, checkSelect, checkLayout, checkWorkers, checkEnv, checkEncoded,
	} {
		if err := step(&spec); err != nil {
			return api.JobSpec{}, err
		}
	}
	return spec, nil
}

func checkCounts(s *api.JobSpec) error {
	for _, c := range []struct {
		key          string
		value, limit int
	}{
		{"nodes", s.Nodes, api.MaxNodes},
		{"min_nodes", s.MinNodes, api.MaxNodes},
		{"max_nodes", s.MaxNodes, api.MaxNodes},
		{"spares", s.Spares, maxSpares},
		{"procs_per_node", s.ProcsPerNode, api.MaxRanks},
		{"devices_per_proc", s.DevicesPerProc, api.MaxRanks},
	} {
		if c.value < 0 {
			return invalid("%s is %d, but cannot be negative", c.key, c.value)
		}
		if c.value > c.limit {
			return invalid("%s is %d, more than the limit of %d", c.key, c.value, c.limit)
		}
	}
	if s.MaxRestarts != nil && *s.MaxRestarts < 0 {
		return invalid("max_restarts is %d, but cannot be negative; leave it out for no limit", *s.MaxRestarts)
	}
	if s.LastCall != nil && *s.LastCall < 0 {
		return invalid("last_call is %v, but cannot be negative", time.Duration(*s.LastCall))
	}
	s.DevicesPerProc = cmp.Or(s.DevicesPerProc, 1)
	return nil
}

func checkSize(s *api.JobSpec) error {
	ranged := s.MinNodes > 0 || s.MaxNodes > 0
	switch {
	case s.Nodes == 0 && !ranged:
		return invalid("the job has no size; give nodes, or min_nodes and max_nodes")
	case s.Nodes > 0 && ranged:
		return invalid("nodes cannot go with min_nodes or max_nodes; give one size or the other")
	case ranged && (s.MinNodes == 0 || s.MaxNodes == 0):
		return invalid("min_nodes and max_nodes go together; give both, each at least 1")
	case s.MinNodes > s.MaxNodes:
		return invalid("min_nodes is %d, more than max_nodes, which is %d", s.MinNodes, s.MaxNodes)
	}
	if fewest, most := s.Size(); fewest == most {
		s.Nodes, s.MinNodes, s.MaxNodes, s.LastCall = fewest, 0, 0, nil
	} else if s.LastCall == nil {
		s.LastCall = new(defaultLastCall)
	}
	return nil
}

func checkDevice(s *api.JobSpec) error {
	selector, err := device.ParseSelector(s.Device)
	if err != nil {
		return invalid("%v", err)
	}
	s.Device = selector.String()
	procs := max(s.ProcsPerNode, 1)
	if named, needed := len(selector.Indices), int64(procs)*int64(s.DevicesPerProc); named > 0 && needed > int64(named) {
		return invalid("procs_per_node %d × devices_per_proc %d needs %d devices, but %s names %d",
			procs, s.DevicesPerProc, needed, s.Device, named)
	}
	return choose("device_ids", &s.DeviceIDs, api.ByIndex, api.ByUUID)
}

// knownProcs returns how many ranks each node has, or 0 if that depends on the node.
func knownProcs(s *api.JobSpec) int {
	selector, _ := device.ParseSelector(s.Device) // checkDevice has passed it
	return cmp.Or(s.ProcsPerNode, len(selector.Indices)/s.DevicesPerProc)
}

func checkSelect(s *api.JobSpec) error {
	s.Select = api.Select{Names: strings.TrimSpace(s.Select.Names), Labels: cloneOrNil(s.Select.Labels)}
	if err := topology.CheckLabels(s.Select.Labels); err != nil {
		return invalid("select.labels: %v", err)
	}
	if s.Select.Names == "" {
		return nil
	}
	list, err := hostlist.Parse(s.Select.Names)
	if err != nil {
		return invalid("select.names: %v", err)
	}
	for _, name := range list.Names() {
		if err := CheckName("node", name); err != nil {
			return invalid("select.names: %v", err)
		}
	}
	if fewest, _ := s.Size(); list.Len() < fewest {
		return invalid("the job needs %d nodes, but select.names allows only %d: %s", fewest, list.Len(), hostlist.Brief(list.Names()))
	}
	return nil
}

func checkWorkers(s *api.JobSpec) error {
	s.Role = strings.TrimSpace(s.Role)
	if len(s.Role) > maxNameLen || !utf8.ValidString(s.Role) || strings.ContainsFunc(s.Role, unicode.IsControl) {
		return invalid("role %.64q must be printable text of at most %d bytes", s.Role, maxNameLen)
	}
	var err error
	if s.HangTimeout, err = ParseHangTimeout(string(s.HangTimeout)); err != nil {
		return invalid("hang_timeout %v", err)
	}
	return choose("framework", &s.Framework, api.Torch, api.Paddle, api.MindSpore, api.JAX)
}

// checkEncoded makes sure that a spec that passes can also be sent.
func checkEncoded(s *api.JobSpec) error {
	if encoded, _ := json.Marshal(s); len(encoded) > api.MaxBodyBytes { // a spec has nothing that JSON cannot carry
		return api.Errorf(api.CodeTooLarge, "the job takes %d bytes as JSON, more than the limit of 1 MiB", len(encoded))
	}
	return nil
}

// choose respells *field as one of the choices. The first is the default.
func choose[S ~string](key string, field *S, choices ...S) error {
	valid := make([]string, len(choices))
	for i, choice := range choices {
		valid[i] = string(choice)
	}
	chosen, ok := document.Nearest(string(cmp.Or(*field, choices[0])), valid)
	if !ok {
		last := len(valid) - 1
		return invalid("%s is %.64q; use %s or %s", key, *field, strings.Join(valid[:last], ", "), valid[last])
	}
	*field = S(chosen)
	return nil
}

// cloneOrNil makes an empty map nil, as a trip through JSON does.
func cloneOrNil[V any](m map[string]V) map[string]V {
	if len(m) == 0 {
		return nil
	}
	return maps.Clone(m)
}
