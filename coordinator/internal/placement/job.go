package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/groups"
)

// A job is a parsed Spec. It remembers its shapes for the length of one call.
type job struct {
	layout groups.Layout
	rules  []rule
	shapes map[int]*shape // by world size
}

// A rule is one entry of keep_within.
type rule struct {
	kind   string
	within level
}

func (r rule) String() string { return fmt.Sprintf("keep_within {%s: %s}", r.kind, r.within) }

func newJob(spec Spec) (*job, error) {
	j := &job{layout: spec.Layout, shapes: map[int]*shape{}}
	for _, name := range slices.Sorted(maps.Keys(spec.KeepWithin)) {
		within, ok := parseLevel(spec.KeepWithin[name])
		if !ok {
			return nil, fmt.Errorf("keep_within cannot keep %q within %q: use node, nvlink, or tier0, tier1 and so on", name, spec.KeepWithin[name])
		}
		j.rules = append(j.rules, rule{name, within})
	}
	return j, nil
}

// A shape is the groups that matter to a job, at one world size.
type shape struct {
	world int
	rules []rule
	kept  []kind // by rule
	axes  []kind // fastest first

	last    *seating
	recipes map[int][]recipe // by the size of the nodes
}

func (j *job) shape(world int) (*shape, error) {
	if s, ok := j.shapes[world]; ok {
		return s, nil
	}
	m, err := groups.New(j.layout, world)
	if err != nil {
		return nil, err
	}
	s := &shape{world: world, rules: j.rules, recipes: map[int][]recipe{}}
	for _, r := range j.rules {
		if !slices.Contains(m.Kinds(), r.kind) {
			return nil, fmt.Errorf("keep_within names %q, but the layout's kinds of group are %s", r.kind, strings.Join(m.Kinds(), ", "))
		}
		s.kept = append(s.kept, newKind(m, r.kind))
	}
	axes := m.Axes()
	if len(axes) == 0 {
		axes = []string{groups.DefaultGroup}
	}
	for _, name := range axes {
		s.axes = append(s.axes, newKind(m, name))
	}
	j.shapes[world] = s
	return s, nil
}

// A seating is a shape laid over seats of given sizes. It is the same whichever
// nodes take the seats.
type seating struct {
	sizes []int         // ranks, by seat
	kept  [][]footprint // by rule
	axes  [][]footprint // fastest first
}

// seat remembers its last answer, which is all that nodes of one size need.
func (s *shape) seat(sizes []int) *seating {
	if s.last != nil && slices.Equal(s.last.sizes, sizes) {
		return s.last
	}
	s.last = &seating{sizes: slices.Clone(sizes)}
	seatOf := seatsByRank(sizes, s.world)
	for _, k := range s.kept {
		s.last.kept = append(s.last.kept, k.footprints(seatOf))
	}
	for i, k := range s.axes {
		// An expert axis often repeats the dense one before it.
		if i > 0 && k.size == s.axes[i-1].size && slices.Equal(k.ranks, s.axes[i-1].ranks) {
			s.last.axes = append(s.last.axes, s.last.axes[i-1])
		} else {
			s.last.axes = append(s.last.axes, k.footprints(seatOf))
		}
	}
	return s.last
}

// seatNodes is seat for the given nodes in the given order.
func (s *shape) seatNodes(net *network, order []int) *seating {
	sizes := make([]int, len(order))
	for seat, node := range order {
		sizes[seat] = net.nodes[node].Ranks
	}
	return s.seat(sizes)
}
