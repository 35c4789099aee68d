package placement

import (
	"cmp"
	"slices"
)

// A cost is the objective. Two placements on one network are compared field by
// field and element by element; at the first difference, the lower one wins.
type cost struct {
	// broken counts the groups that break keep_within.
	broken int
	// crossing has, for each axis from the fastest and within it for each tier
	// from the nearest, the groups that span more than one unit.
	crossing []share
	// spans has, for each tier from the nearest, the units that hold a rank.
	spans []int
	// order is the placement itself, so that name order settles a tie.
	order []int
}

// A share is some of an axis's groups. Between worlds of one size it compares
// as a count does. Between others a count would favour the nodes with the
// fewest devices, merely for making fewer groups.
type share struct{ some, of int }

func (a share) compare(b share) int { return cmp.Compare(a.some*b.of, b.some*a.of) }

func (a *cost) compare(b *cost) int {
	if c := cmp.Compare(a.broken, b.broken); c != 0 {
		return c
	}
	for i := range max(len(a.crossing), len(b.crossing)) {
		if c := a.crossingAt(i).compare(b.crossingAt(i)); c != 0 {
			return c
		}
	}
	return cmp.Or(slices.Compare(a.spans, b.spans), slices.Compare(a.order, b.order))
}

// crossingAt allows for a smaller world having fewer axes.
func (a *cost) crossingAt(i int) share {
	if i >= len(a.crossing) {
		return share{0, 1}
	}
	return a.crossing[i]
}

// cost judges an order of some of the network's nodes.
func (s *shape) cost(net *network, order []int) *cost {
	c := &cost{order: order}
	s.countCrossings(c, net, s.seatNodes(net, order))
	for _, t := range net.tiers {
		used := make([]bool, t.units)
		spans := 0
		for _, node := range order {
			if !used[t.unit[node]] {
				used[t.unit[node]] = true
				spans++
			}
		}
		c.spans = append(c.spans, spans)
	}
	return c
}

// countCrossings fills in the parts of c that depend on the order of its nodes.
func (s *shape) countCrossings(c *cost, net *network, seats *seating) {
	c.broken, c.crossing = 0, c.crossing[:0]
	for i, r := range s.rules {
		c.broken += crossing(seats.kept[i], net.at(r.within), c.order)
	}
	for i, axis := range s.axes {
		for _, t := range net.tiers {
			c.crossing = append(c.crossing, share{crossing(seats.axes[i], t.partition, c.order), axis.groups})
		}
	}
}

// A contest keeps a copy of the lowest cost entered. Until then its order is nil.
type contest struct{ cost }

func (best *contest) enter(c *cost) {
	if best.order == nil || c.compare(&best.cost) < 0 {
		best.cost = cost{c.broken, slices.Clone(c.crossing), slices.Clone(c.spans), slices.Clone(c.order)}
	}
}
