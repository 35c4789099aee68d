package planner

import (
	"cmp"
	"slices"

	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// selection is a job's record, with its choice of nodes and devices parsed.
type selection struct {
	*model.Job
	selector device.Selector
	names    hostlist.List
}

func newSelection(record *model.Job) *selection {
	// A spec is checked before it is stored.
	selector, _ := device.ParseSelector(record.Spec.Device)
	names, _ := hostlist.Parse(record.Spec.Select.Names)
	return &selection{record, selector, names}
}

// selects reports whether a node is one of the job's own launchers or, for a submitted job, matches its select.
func (s *selection) selects(offer *model.Offer) bool {
	if offer.Launcher != nil || s.Launched {
		return offer.Launcher != nil && offer.Launcher.UID == s.UID
	}
	for key, want := range s.Spec.Select.Labels {
		if have, ok := offer.Labels[key]; !ok || have != want {
			return false
		}
	}
	return s.Spec.Select.Names == "" || s.names.Contains(offer.Name)
}

// outsiders lists the nodes that the job selects and that have no seat in a plan, which may be nil.
func (j *job) outsiders(plan *model.Plan) (outsiders []*node) {
	nodes := j.nodes
	if j.Launched {
		nodes = j.launchers[j.UID]
	}
	for _, n := range nodes {
		if _, seated := plan.NodeRank(n.ID); !seated && j.selects(n.offer) {
			outsiders = append(outsiders, n)
		}
	}
	return outsiders
}

// chooseKind settles "auto" by what the nodes have, never by what happens to be
// free: a job must not fall back to the CPU because the GPUs are taken.
func (s *selection) chooseKind(nodes []*node) device.Kind {
	if s.selector.Kind != "" {
		return s.selector.Kind
	}
	count := map[device.Kind]int{}
	for _, n := range nodes {
		if kind := mainKind(n.offer); !n.liveness.away() && (kind != device.CPU || n.Status.Blind == "") {
			count[kind]++
		}
	}
	fewest, _ := s.Spec.Size()
	kinds := device.DefaultPreference()
	if at := slices.IndexFunc(kinds, func(kind device.Kind) bool { return count[kind] >= fewest }); at >= 0 {
		return kinds[at]
	}
	return slices.MaxFunc(kinds, func(a, b device.Kind) int { return cmp.Compare(count[a], count[b]) })
}

// mainKind is the first kind in a node's order of preference that it has.
func mainKind(offer *model.Offer) device.Kind {
	prefer := offer.Prefer
	if len(prefer) == 0 {
		prefer = device.DefaultPreference()
	}
	for _, kind := range prefer {
		if kind == device.CPU || slices.ContainsFunc(offer.Devices, func(d device.Info) bool { return d.Kind == kind }) {
			return kind
		}
	}
	return device.CPU
}
