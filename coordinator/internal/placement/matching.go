package placement

import "slices"

// none stands for no candidate or no unit.
const none = -1

// A matching pairs vacant seats with candidates. Its network lists the
// candidates first and then the plan's nodes.
type matching struct {
	net       *network
	tiers     []*index
	all       []int // the candidates
	fits      func(seat, candidate int) bool
	vacancies []*vacancy
	taken     []*vacancy // by candidate
	round     int        // of augment
}

// An index finds the candidates in the units of a tier.
type index struct {
	tier
	candidates [][]int // by unit, in name order
	room       []int   // by unit: its candidates, less the vacancies bound to it
}

type vacancy struct {
	seat    int
	bonds   []*bond
	taker   int // a candidate, or none
	visited int // the last round of augment that came here
}

func newMatching(net *network, candidates int, seats []int, fits func(seat, candidate int) bool) *matching {
	m := &matching{net: net, all: upTo(candidates), fits: fits, taken: make([]*vacancy, candidates)}
	for _, t := range net.tiers {
		offered := partition{t.unit[:candidates], t.units}
		m.tiers = append(m.tiers, &index{t, offered.members(), offered.sizes()})
	}
	for _, seat := range seats {
		m.vacancies = append(m.vacancies, &vacancy{seat: seat, taker: none})
	}
	return m
}

func (m *matching) takers() []int {
	takers := make([]int, len(m.vacancies))
	for i, v := range m.vacancies {
		takers[i] = v.taker
	}
	return takers
}

// bySeat returns each of so many seats' vacancy, or nil for a survivor's.
func (m *matching) bySeat(seats int) []*vacancy {
	vacant := make([]*vacancy, seats)
	for _, v := range m.vacancies {
		vacant[v.seat] = v
	}
	return vacant
}

// nodeIn returns the network's number for the node that the plan has in a seat.
func (m *matching) nodeIn(seat int) int { return len(m.all) + seat }

// at returns the index for a level.
func (m *matching) at(l level) *index {
	units := m.net.at(l)
	return m.tiers[slices.IndexFunc(m.tiers, func(t *index) bool { return t.equal(units) })]
}

// near lists the candidates that share the tier numbered step with the node
// that had the seat. One step past the last tier, it lists them all.
func (m *matching) near(v *vacancy, step int) []int {
	if step == len(m.tiers) {
		return m.options(v)
	}
	t := m.tiers[step]
	return t.candidates[t.unit[m.nodeIn(v.seat)]]
}

// options returns a short list that has every candidate that v allows.
func (m *matching) options(v *vacancy) []int {
	options := m.all
	for _, b := range v.bonds {
		if b.unit != none && len(b.tier.candidates[b.unit]) < len(options) {
			options = b.tier.candidates[b.unit]
		}
	}
	return options
}

func (m *matching) allows(v *vacancy, candidate int) bool {
	for _, b := range v.bonds {
		if b.unit != none && b.tier.unit[candidate] != b.unit {
			return false
		}
	}
	return m.fits == nil || m.fits(v.seat, candidate)
}

func (m *matching) take(v *vacancy, candidate int) {
	m.release(v)
	v.taker, m.taken[candidate] = candidate, v
}

func (m *matching) release(v *vacancy) {
	if v.taker != none {
		v.taker, m.taken[v.taker] = none, nil
	}
}

func (m *matching) clear() {
	for _, v := range m.vacancies {
		m.release(v)
	}
}

// takeFree gives v the first of these candidates that is free and allowed.
func (m *matching) takeFree(v *vacancy, candidates []int) bool {
	for _, candidate := range candidates {
		if m.taken[candidate] == nil && m.allows(v, candidate) {
			m.take(v, candidate)
			return true
		}
	}
	return false
}

// takeNearest fills what it can tier by tier, so that no seat takes from afar a
// candidate that is next to another.
func (m *matching) takeNearest() {
	for step := range m.tiers {
		for _, v := range m.vacancies {
			if v.taker == none {
				m.takeFree(v, m.near(v, step))
			}
		}
	}
}

// fill completes the matching, if that is possible at all.
func (m *matching) fill() bool {
	for _, v := range m.vacancies {
		if v.taker != none {
			continue
		}
		if m.round++; !m.augment(v) {
			return false
		}
	}
	return true
}

// augment gives v a new candidate, if need be one whose seat can find another.
func (m *matching) augment(v *vacancy) bool {
	v.visited = m.round
	options := m.options(v)
	if m.takeFree(v, options) {
		return true
	}
	for _, candidate := range options {
		holder := m.taken[candidate]
		if holder != nil && holder.visited != m.round && m.allows(v, candidate) && m.augment(holder) {
			m.take(v, candidate)
			return true
		}
	}
	return false
}
