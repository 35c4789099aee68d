package placement

import (
	"cmp"
	"slices"
)

// maxRetreats bounds how often the search for units takes back a choice that
// had seemed to work. Packing sets of seats into units is hard in general.
const maxRetreats = 256

// Replacements finds a distinct candidate for each of the plan's vacant seats,
// and returns their indices in the order of seats. A candidate takes over its
// seat's Ranks, and is considered only if fits allows it; a nil fits allows all.
//
// Each seat gets the candidate that shares the nearest tier with the node that
// it replaces, the first by name among equals, as far as the other seats and
// keep_within permit. Seats that keep_within ties only to each other, such as
// those of a lost rack, move to another unit together. Several seats take
// farther candidates if fewer groups then cross. The result is false unless
// every seat is filled.
func Replacements(plan []Node, seats []int, candidates []Node, fits func(seat, candidate int) bool, spec Spec) ([]int, bool) {
	if len(seats) > len(candidates) {
		return nil, false
	}
	if len(seats) == 0 {
		return nil, true
	}
	net := newNetwork(slices.Concat(candidates, plan))
	// A node that has come back is the nearest of all to its old seat.
	net.tiers[0].partition = partitionBy(len(net.nodes), func(i int) (string, bool) { return net.nodes[i].Name, true })

	m := newMatching(net, len(candidates), seats, fits)
	free, ok := m.bind(plan, spec)
	if !ok {
		return nil, false
	}
	if len(free) > 0 {
		retreats := maxRetreats
		if !m.fill() || !m.settle(free, &retreats) {
			return nil, false
		}
		m.clear()
	}
	m.takeNearest()
	if !m.fill() {
		return nil, false
	}
	if len(seats) > 1 && len(net.tiers) > 1 {
		if s, err := shapeOf(plan, spec); err == nil {
			return m.regroup(s, plan), true
		}
	}
	return m.takers(), true
}

func shapeOf(plan []Node, spec Spec) (*shape, error) {
	j, err := newJob(spec)
	if err != nil {
		return nil, err
	}
	return j.shape(worldOf(plan))
}

// A bond is vacant seats that must be in one unit of a tier.
type bond struct {
	tier      *index
	vacancies []*vacancy
	unit      int // or none, while it is open
}

// bind gives the vacancies their bonds, and returns those that no survivor ties
// to a unit, the largest first. It fails if survivors already disagree.
func (m *matching) bind(plan []Node, spec Spec) (free []*bond, ok bool) {
	if len(spec.KeepWithin) == 0 {
		return nil, true
	}
	s, err := shapeOf(plan, spec)
	if err != nil {
		return nil, false
	}
	// Rules for one tier chain into each other, so they are joined.
	tied := map[*index]partition{}
	for i, footprints := range s.seat(sizesOf(plan)).kept {
		t := m.at(s.rules[i].within)
		if _, ok := tied[t]; !ok {
			tied[t] = apart(len(plan))
		}
		tied[t] = tied[t].join(footprints)
	}
	vacant := m.bySeat(len(plan))
	for _, t := range slices.Backward(m.tiers) {
		for _, seats := range tied[t].members() {
			b, agreed := m.newBond(t, seats, vacant)
			if len(seats) == 1 || len(b.vacancies) == 0 {
				continue
			}
			if !agreed {
				return nil, false
			}
			for _, v := range b.vacancies {
				v.bonds = append(v.bonds, b)
			}
			if b.unit == none {
				free = append(free, b)
			} else {
				t.room[b.unit] -= len(b.vacancies)
			}
		}
	}
	slices.SortStableFunc(free, func(a, b *bond) int { return cmp.Compare(len(b.vacancies), len(a.vacancies)) })
	return free, true
}

// newBond ties seats to their survivors' unit, and reports whether those agree.
func (m *matching) newBond(t *index, seats []int, vacant []*vacancy) (b *bond, agreed bool) {
	b, agreed = &bond{tier: t, unit: none}, true
	for _, seat := range seats {
		if v := vacant[seat]; v != nil {
			b.vacancies = append(b.vacancies, v)
			continue
		}
		unit := t.unit[m.nodeIn(seat)]
		agreed = agreed && (b.unit == none || b.unit == unit)
		b.unit = unit
	}
	return b, agreed
}

// settle finds a unit for each free bond, the nearest with which all the
// vacancies can still be filled.
func (m *matching) settle(free []*bond, retreats *int) bool {
	if len(free) == 0 {
		return true
	}
	b := free[0]
	tried := make([]bool, b.tier.units)
	for step := range len(m.tiers) + 1 {
		for _, candidate := range m.near(b.vacancies[0], step) {
			unit := b.tier.unit[candidate]
			if tried[unit] || b.tier.room[unit] < len(b.vacancies) || !m.allows(b.vacancies[0], candidate) {
				continue
			}
			tried[unit] = true
			b.unit = unit
			b.tier.room[unit] -= len(b.vacancies)
			for _, v := range b.vacancies {
				m.release(v)
			}
			if m.fill() {
				if m.settle(free[1:], retreats) {
					return true
				}
				if *retreats--; *retreats < 0 {
					return false
				}
			}
			b.unit = none
			b.tier.room[unit] += len(b.vacancies)
		}
	}
	return false
}
