package jobfile

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/document"
)

func checkLayout(s *api.JobSpec) error {
	s.Layout = canonicalLayout(s.Layout)
	if err := s.Validate(); err != nil {
		return invalid("%v", err)
	}
	if err := checkFit(s); err != nil {
		return err
	}
	return checkKeepWithin(s)
}

func canonicalLayout(l groups.Layout) groups.Layout {
	var canonical groups.Layout
	if l.Parallel != nil {
		p := *l.Parallel
		p.Order = strings.ToLower(strings.TrimSpace(p.Order))
		if len(p.HCP) == 0 {
			p.HCP = nil
		}
		canonical.Parallel = &p
	}
	for _, m := range l.Meshes {
		canonical.Meshes = append(canonical.Meshes, groups.Mesh{Axes: m.Axes, Groups: cloneOrNil(m.Groups)})
	}
	return canonical
}

// checkFit refuses a job that has too many ranks, or a layout that fits none of its sizes.
func checkFit(s *api.JobSpec) error {
	procs := knownProcs(s)
	if procs == 0 {
		return nil
	}
	fewest, most := s.Size()
	if procs > api.MaxRanks/most {
		return invalid("%d nodes × %d processes is more than the limit of %d ranks", most, procs, api.MaxRanks)
	}
	for nodes := fewest; nodes < most; nodes++ {
		if s.Fits(nodes * procs) {
			return nil
		}
	}
	_, err := groups.New(s.Layout, most*procs)
	switch {
	case err == nil:
		return nil
	case fewest == most:
		return invalid("with %d × %d ranks, %v", most, procs, err)
	default:
		return invalid("no size from %d to %d nodes fits, at %d ranks a node: at the largest, %v", fewest, most, procs, err)
	}
}

var scope = regexp.MustCompile(`^(node|nvlink|tier(0|[1-9][0-9]?))$`)

func checkKeepWithin(s *api.JobSpec) error {
	written := s.KeepWithin
	if s.KeepWithin = nil; len(written) == 0 {
		return nil
	}
	kinds := s.Kinds()
	s.KeepWithin = make(map[string]string, len(written))
	for _, key := range slices.Sorted(maps.Keys(written)) {
		kind, known := key, slices.Contains(kinds, key) // two axes may differ in case alone
		if !known {
			kind, known = document.Nearest(key, kinds)
		}
		if !known {
			return invalid("keep_within names %.64q, but the job's kinds of group are %s", key, strings.Join(kinds, ", "))
		}
		if _, again := s.KeepWithin[kind]; again {
			return invalid("keep_within names %s twice; keep one", kind)
		}
		within := strings.ToLower(strings.TrimSpace(written[key]))
		if !scope.MatchString(within) {
			return invalid("keep_within.%s is %.64q; use node, nvlink, or a tier of switches from tier0, the nearest", kind, written[key])
		}
		s.KeepWithin[kind] = within
	}
	return checkWithinNode(s)
}

// checkWithinNode refuses a kind of group that is to stay on a node but cannot,
// wherever the job is placed: each node has the next so many ranks.
func checkWithinNode(s *api.JobSpec) error {
	procs := knownProcs(s)
	if procs == 0 {
		return nil
	}
	nodes, most := s.Size()
	for nodes < most && !s.Fits(nodes*procs) {
		nodes++
	}
	m, err := groups.New(s.Layout, nodes*procs)
	if err != nil {
		return invalid("%v", err)
	}
	for _, kind := range slices.Sorted(maps.Keys(s.KeepWithin)) {
		if s.KeepWithin[kind] != "node" {
			continue
		}
		for g := range m.OfKind(kind) {
			if first, last := slices.Min(g.Ranks), slices.Max(g.Ranks); first/procs != last/procs {
				return invalid("keep_within {%s: node} can never hold: a node has %d ranks, but a %[1]s group of %[3]d runs from rank %d to rank %d; "+
					"change procs_per_node or the layout, or use nvlink or a tier", kind, procs, len(g.Ranks), first, last)
			}
			if nodes < most {
				break // the first group only grows with the job, but others may come to fit
			}
		}
	}
	return nil
}
