package groups

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// DefaultGroup names both the kind and the communicator of the group of all ranks.
const DefaultGroup = "default_group"

// Group is one communicator. Two groups can have the same members, so only Comm identifies one.
type Group struct {
	// Comm is the same on every member, unique in the job, and made of letters,
	// digits and underscores: the kind's name and the group's index, as in "tp_1".
	Comm string `json:"comm_name"`
	Kind string `json:"group_name"`
	// Ranks ascend. The slice is the caller's to keep.
	Ranks []int `json:"global_ranks"`
}

// Map holds the groups of one layout at one world size. It never changes, so
// goroutines can share it.
//
// Its methods list groups in creation order: an order in which all ranks can
// create them, whether each creates every group or only its own.
type Map struct {
	world int
	dims  []dim
	kinds []kind
}

// New lays l over ranks 0 to world-1, in a time that does not grow with world.
// If the layout does not fit, the error shows the arithmetic and the nearest
// world sizes that do. A world has at most 1,048,576 ranks.
func New(l Layout, world int) (*Map, error) {
	fitting, err := l.worlds()
	if err != nil {
		return nil, err
	}
	if !fitting.contain(world) {
		return nil, fitting.misfit(world)
	}
	return l.build(world), nil
}

// build lays l over a world that it fits.
func (l Layout) build(world int) *Map {
	m := &Map{world: world}
	if l.Parallel != nil {
		m.dims, m.kinds = l.Parallel.withDefaults().build(world)
	} else {
		m.dims, m.kinds = buildMeshes(l.Meshes, world)
	}
	everyone := grid{{"rank", world, 1}}.kind(DefaultGroup, "rank")
	everyone.axis = false
	m.kinds = slices.Insert(m.kinds, 0, everyone)
	return m
}

// WorldSize returns the number of ranks.
func (m *Map) WorldSize() int { return m.world }

// Kinds returns the kinds of group in creation order: [DefaultGroup] first, and
// last those that can leave ranks out.
func (m *Map) Kinds() []string { return labels(m.kinds) }

// Axes returns the kinds that are a single axis longer than 1, over all meshes,
// fastest first. Of two with the same stride, the shorter comes first.
func (m *Map) Axes() []string {
	axes := slices.DeleteFunc(slices.Clone(m.kinds), func(k kind) bool { return !k.axis })
	slices.SortStableFunc(axes, func(a, b kind) int {
		return cmp.Or(a.within[0].stride-b.within[0].stride, a.size-b.size)
	})
	return labels(axes)
}

// Shape returns how many groups a kind has and how many ranks are in each.
// Both are 0 for an unknown kind.
func (m *Map) Shape(kind string) (count, size int) {
	k := m.find(kind)
	if k == nil {
		return 0, 0
	}
	return k.count(), k.size
}

// Coordinates places a rank on every axis of every mesh. The result is never
// nil, and is empty for a rank outside the world.
func (m *Map) Coordinates(rank int) map[string]int {
	coordinates := make(map[string]int, len(m.dims))
	if m.has(rank) {
		for _, d := range m.dims {
			coordinates[d.name] = rank / d.stride % d.size
		}
	}
	return coordinates
}

// Of returns the groups that hold a rank, in creation order. A rank outside the world has none.
func (m *Map) Of(rank int) []Group {
	if !m.has(rank) {
		return nil
	}
	groups := make([]Group, 0, len(m.kinds))
	for _, k := range m.kinds {
		if index, _, ok := k.locate(rank); ok {
			groups = append(groups, k.group(index))
		}
	}
	return groups
}

// All yields every group in creation order, building one at a time.
func (m *Map) All() iter.Seq[Group] { return groupsOf(m.kinds...) }

// OfKind yields the groups of one kind in creation order, and none for an unknown kind.
func (m *Map) OfKind(kind string) iter.Seq[Group] {
	if k := m.find(kind); k != nil {
		return groupsOf(*k)
	}
	return groupsOf()
}

// Only returns a Map of just these kinds, still in creation order.
// Given no kinds, it keeps them all.
func (m *Map) Only(kinds ...string) (*Map, error) {
	if len(kinds) == 0 {
		return m, nil
	}
	wanted := make(map[string]bool)
	for _, name := range kinds {
		k := m.find(name)
		if k == nil {
			return nil, fmt.Errorf("the layout has no kind of group %.80q: choose from %s", name, strings.Join(m.Kinds(), ", "))
		}
		wanted[k.name] = true
	}
	only := *m
	only.kinds = slices.DeleteFunc(slices.Clone(m.kinds), func(k kind) bool { return !wanted[k.name] })
	return &only, nil
}

func (m *Map) has(rank int) bool { return rank >= 0 && rank < m.world }

// find returns the kind with this label or, if it has been relabelled, this name.
func (m *Map) find(name string) *kind {
	for i := range m.kinds {
		if k := &m.kinds[i]; k.label == name || k.name == name {
			return k
		}
	}
	return nil
}

func labels(kinds []kind) []string {
	labels := make([]string, len(kinds))
	for i, k := range kinds {
		labels[i] = k.label
	}
	return labels
}

func groupsOf(kinds ...kind) iter.Seq[Group] {
	return func(yield func(Group) bool) {
		for _, k := range kinds {
			for index := range k.count() {
				if !yield(k.group(index)) {
					return
				}
			}
		}
	}
}
