package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/groups"
)

// misfit explains why no count of the candidates fit the layout.
func (j *job) misfit(candidates []Node, count int) error {
	nodes := candidates[:count]
	ofSize := map[int][]string{}
	for _, n := range nodes {
		ofSize[n.Ranks] = append(ofSize[n.Ranks], n.Name)
	}
	var terms []string
	for _, size := range slices.Backward(slices.Sorted(maps.Keys(ofSize))) {
		names := ofSize[size]
		term := fmt.Sprintf("%d × %d", len(names), size)
		if len(ofSize) > 1 && len(names) <= 3 {
			term += " (" + strings.Join(names, ", ") + ")"
		}
		terms = append(terms, term)
	}
	world := worldOf(nodes)
	_, err := groups.New(j.layout, world)
	err = fmt.Errorf("%s = %d ranks: %w", strings.Join(terms, " + "), world, err)
	if count < len(candidates) && !alike(candidates) {
		return fmt.Errorf("%w; no other %d of the %d nodes were found that fit", err, count, len(candidates))
	}
	return err
}

// unmet explains how the best order found breaks keep_within and, if there is
// plainly not enough room, how much is missing.
func (j *job) unmet(net *network, order []int) error {
	s := j.shapes[worldOf(pick(net.nodes, order))]
	i, err := s.firstBreach(net, order)
	err = fmt.Errorf("in the best placement found, %w", err)
	within := s.rules[i].within
	sets := apart(len(order)).join(s.seatNodes(net, order).kept[i])
	if within == nodeLevel || !alike(net.nodes) || !sets.even() {
		return err
	}
	each, room, most := len(order)/sets.units, 0, 0
	for _, size := range net.at(within).sizes() {
		room, most = room+size/each, max(most, size)
	}
	if room >= sets.units {
		return err
	}
	unit := "under one " + within.unitName()
	if within == nvlinkLevel {
		unit = "in one " + within.unitName()
	}
	if room == 0 {
		return fmt.Errorf("%w; the job needs %d nodes %s; the most is %d", err, each, unit, most)
	}
	return fmt.Errorf("%w; the job needs %d sets of %d nodes, each %s; there is room for %d", err, sets.units, each, unit, room)
}

// firstBreach returns the index of the first rule that the order breaks, with
// an error that names two nodes to show it, or else a nil error.
func (s *shape) firstBreach(net *network, order []int) (int, error) {
	seats := s.seatNodes(net, order)
	for i, r := range s.rules {
		units := net.at(r.within)
		for _, f := range seats.kept[i] {
			if seat, found := f.outlier(units, order); found {
				return i, fmt.Errorf("%d of %d %s groups of %d ranks break %s: one is on %s and %s",
					crossing(seats.kept[i], units, order), s.kept[i].groups, r.kind, s.kept[i].size, r,
					net.nodes[order[f.seats[0]]].describe(r.within), net.nodes[order[seat]].describe(r.within))
			}
		}
	}
	return 0, nil
}

func (l level) unitName() string {
	if l == nvlinkLevel {
		return "NVLink domain"
	}
	return l.String() + " switch"
}

// describe gives the node's name and what matters about it at a level.
func (n Node) describe(l level) string {
	if l == nodeLevel {
		return fmt.Sprintf("%s (room for %d)", n.Name, n.Ranks)
	}
	unit := n.NVLink
	if l >= leafLevel {
		unit = strings.Join(n.above(l), "/")
	}
	if unit == "" {
		return fmt.Sprintf("%s (no %s)", n.Name, l.unitName())
	}
	return fmt.Sprintf("%s (in %q)", n.Name, unit)
}
