package placement

import "slices"

// A partition divides things, either nodes or seats, into units, which are
// numbered in the order of their first members.
type partition struct {
	unit  []int // by thing
	units int
}

// partitionBy puts things with equal keys in one unit. A thing that has no key
// gets a unit to itself.
func partitionBy[K comparable](things int, key func(thing int) (K, bool)) partition {
	p := partition{unit: make([]int, things)}
	known := map[K]int{}
	var last K
	lastKeyed := false
	for i := range things {
		k, keyed := key(i)
		again := keyed && lastKeyed && k == last
		last, lastKeyed = k, keyed
		if again { // the common case, which needs no lookup
			p.unit[i] = p.unit[i-1]
			continue
		}
		if keyed {
			if unit, ok := known[k]; ok {
				p.unit[i] = unit
				continue
			}
			known[k] = p.units
		}
		p.unit[i] = p.units
		p.units++
	}
	return p
}

// apart gives each thing a unit to itself.
func apart(things int) partition { return partition{upTo(things), things} }

// together puts all things in one unit.
func together(things int) partition { return partition{make([]int, things), 1} }

// meet keeps two things together only if both p and q do.
func (p partition) meet(q partition) partition {
	switch {
	case p.refines(q):
		return p
	case q.refines(p):
		return q
	}
	return partitionBy(len(p.unit), func(i int) ([2]int, bool) { return [2]int{p.unit[i], q.unit[i]}, true })
}

// join merges the units of p that a footprint straddles.
func (p partition) join(footprints []footprint) partition {
	parent := upTo(p.units)
	root := func(u int) int {
		for parent[u] != u {
			parent[u] = parent[parent[u]]
			u = parent[u]
		}
		return u
	}
	for _, f := range footprints {
		a := root(p.unit[f.seats[0]])
		for _, seat := range f.seats[1:] {
			b := root(p.unit[seat])
			parent[max(a, b)], a = min(a, b), min(a, b)
		}
	}
	// A root is the first unit of its tree, so it is renumbered before the rest.
	var joined partition
	renumbered := make([]int, p.units)
	for u := range renumbered {
		if r := root(u); r != u {
			renumbered[u] = renumbered[r]
			continue
		}
		renumbered[u] = joined.units
		joined.units++
	}
	joined.unit = pick(renumbered, p.unit)
	return joined
}

// refines reports whether each unit of p lies inside a unit of q.
func (p partition) refines(q partition) bool {
	outer := make([]int, 0, p.units)
	for i, u := range p.unit {
		if u == len(outer) {
			outer = append(outer, q.unit[i])
		} else if outer[u] != q.unit[i] {
			return false
		}
	}
	return true
}

func (p partition) equal(q partition) bool {
	return p.units == q.units && slices.Equal(p.unit, q.unit)
}

// holds reports whether all the things are in one unit.
func (p partition) holds(things []int) bool {
	for _, thing := range things[1:] {
		if p.unit[thing] != p.unit[things[0]] {
			return false
		}
	}
	return true
}

// sizes counts each unit's members.
func (p partition) sizes() []int {
	sizes := make([]int, p.units)
	for _, u := range p.unit {
		sizes[u]++
	}
	return sizes
}

// even reports whether all units have the same size.
func (p partition) even() bool {
	sizes := p.sizes()
	return slices.Min(sizes) == slices.Max(sizes)
}

// members lists each unit's members, in order.
func (p partition) members() [][]int {
	members := make([][]int, p.units)
	space := make([]int, len(p.unit))
	for u, size := range p.sizes() {
		members[u], space = space[:0:size], space[size:]
	}
	for i, u := range p.unit {
		members[u] = append(members[u], i)
	}
	return members
}
