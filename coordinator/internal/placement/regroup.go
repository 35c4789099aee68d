package placement

import (
	"cmp"
	"slices"
)

// maxMisses bounds the units that regroup tries in vain.
const maxMisses = 4096

// regroup returns the takers of a complete matching, or others with which
// fewer groups cross. The nearest candidate for each seat may split a group
// that has lost several, so groups are bonded as if keep_within asked for it,
// in the order in which cost ranks them, wherever all seats can still be filled.
func (m *matching) regroup(s *shape, plan []Node) []int {
	nearest, seats := m.takers(), s.seat(sizesOf(plan))
	before := m.crossings(s, seats)
	vacant, misses := m.bySeat(len(plan)), maxMisses
	for _, footprints := range seats.axes {
		// Of the footprints that compete for a unit, the one with most groups wins.
		footprints = slices.Clone(footprints)
		slices.SortStableFunc(footprints, func(a, b footprint) int { return cmp.Compare(b.groups, a.groups) })
		for _, t := range m.tiers[1:] {
			var free []*bond
			for _, f := range footprints {
				switch b, agreed := m.newBond(t, f.seats, vacant); {
				case !agreed || len(b.vacancies) == 0:
				case b.unit == none:
					free = append(free, b)
				default:
					m.tryBond(b, b.unit, &misses)
				}
			}
			// Step by step, so that no group takes from afar a unit that is next to another.
			for step := range len(m.tiers) + 1 {
				free = slices.DeleteFunc(free, func(b *bond) bool { return m.tryNear(b, step, &misses) })
			}
		}
	}
	m.clear()
	m.takeNearest()
	if m.fill() && m.crossings(s, seats).compare(before) < 0 {
		return m.takers()
	}
	return nearest
}

// crossings is the cost of the plan with its takers seated, as far as crossings decide it.
func (m *matching) crossings(s *shape, seats *seating) *cost {
	c := &cost{order: make([]int, len(seats.sizes))}
	for seat := range c.order {
		c.order[seat] = m.nodeIn(seat)
	}
	for _, v := range m.vacancies {
		c.order[v.seat] = v.taker
	}
	s.countCrossings(c, m.net, seats)
	c.order = nil
	return c
}

// tryNear tries b in each unit that is no more than step tiers from its first seat.
func (m *matching) tryNear(b *bond, step int, misses *int) bool {
	first := b.vacancies[0]
	candidates := m.near(first, step)
	if options := m.options(first); len(options) < len(candidates) {
		candidates = options
	}
	tried := make([]bool, b.tier.units)
	for _, candidate := range candidates {
		if unit := b.tier.unit[candidate]; !tried[unit] && m.allows(first, candidate) {
			if tried[unit] = true; m.tryBond(b, unit, misses) {
				return true
			}
		}
	}
	return false
}

// tryBond ties b to a unit, unless some seat could then not be filled.
// The matching is complete before and after.
func (m *matching) tryBond(b *bond, unit int, misses *int) bool {
	var loose []*vacancy
	for _, v := range b.vacancies {
		switch i := slices.IndexFunc(v.bonds, func(held *bond) bool { return held.tier == b.tier }); {
		case i < 0:
			loose = append(loose, v)
		case v.bonds[i].unit != unit:
			return false
		}
	}
	if *misses <= 0 || b.tier.room[unit] < len(loose) {
		return false
	}
	b.unit = unit
	for _, v := range loose {
		if v.bonds = append(v.bonds, b); b.tier.unit[v.taker] != unit {
			m.release(v)
		}
	}
	if m.fill() {
		b.tier.room[unit] -= len(loose)
		return true
	}
	*misses--
	for _, v := range loose {
		v.bonds = v.bonds[:len(v.bonds)-1]
	}
	m.fill() // succeeds, as it did under these same bonds
	return false
}
