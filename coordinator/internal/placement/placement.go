// Package placement chooses and orders a job's nodes so that its heaviest
// traffic stays on the fastest links, and reports how well an order does.
//
// It is pure. What "best" means is defined once, by the type cost. Small
// problems are searched exhaustively; large ones are packed tier by tier.
//
// Packing goes from the bottom up: nodes into the groups of one axis, then those
// into the groups of the next. With nodes of one size and nested tiers it gives
// the fastest axis its fewest crossings, while slower axes may fall short. With
// mixed sizes, or keep_within rules that cut across each other, it can miss a
// placement that exists.
//
// Candidates are always given in natural name order, so that a lower index
// stands for an earlier name. A seat is a position in rank order: the node in
// seat 0 holds the first ranks.
package placement

import (
	"fmt"
	"slices"

	"github.com/rankcoord/rankcoord/groups"
)

// Node is a machine and its place in the network.
type Node struct {
	Name string
	// Path lists the switches above the node, the top one first. It may be
	// empty, and a switch's name need only be unique under its parent.
	Path []string
	// NVLink is the node's NVLink domain, or "".
	NVLink string
	// Ranks is the number of ranks that the node would hold.
	Ranks int
}

// Spec is what a job asks of its placement.
type Spec struct {
	Layout groups.Layout
	// KeepWithin maps a kind of group to what each such group must stay inside:
	// "node", "nvlink", or "tierN", where tier0 is the leaf switch.
	KeepWithin map[string]string
}

// Place chooses count of the candidates and returns their indices in rank
// order. The result passes Check and never costs more than the first count in
// name order. Its order depends on the chosen nodes alone.
func Place(candidates []Node, count int, spec Spec) ([]int, error) {
	if count < 1 || count > len(candidates) {
		return nil, fmt.Errorf("cannot choose %d of %d nodes", count, len(candidates))
	}
	if err := checkRanks(candidates); err != nil {
		return nil, err
	}
	j, err := newJob(spec)
	if err != nil {
		return nil, err
	}
	if j.indifferent(candidates) {
		if !spec.Layout.Fits(worldOf(candidates[:count])) {
			return nil, j.misfit(candidates, count)
		}
		return upTo(count), nil
	}

	net := newNetwork(candidates)
	sets, exhaustive := everySet(net, count)
	if !exhaustive {
		if sets, err = j.proposeSets(net, count); err != nil {
			return nil, err
		}
	}
	var best contest
	for _, set := range sets {
		nodes := pick(candidates, set)
		if !spec.Layout.Fits(worldOf(nodes)) {
			continue
		}
		s, err := j.shape(worldOf(nodes))
		if err != nil {
			return nil, err
		}
		// The set is ordered in a network of its own, so that the candidates
		// left out cannot sway the order.
		order := pick(set, s.arrange(newNetwork(nodes)))
		best.enter(s.cost(net, order))
	}
	switch {
	case best.order == nil:
		return nil, j.misfit(candidates, count)
	case best.broken > 0:
		return nil, j.unmet(net, best.order)
	}
	return best.order, nil
}

// Check returns nil if nodes, in this order, fit the layout and meet
// keep_within, and otherwise an error that says why they do not.
func Check(nodes []Node, spec Spec) error {
	if err := checkRanks(nodes); err != nil {
		return err
	}
	j, err := newJob(spec)
	if err != nil {
		return err
	}
	if len(j.rules) == 0 {
		_, err := groups.New(spec.Layout, worldOf(nodes))
		return err
	}
	s, err := j.shape(worldOf(nodes))
	if err != nil {
		return err
	}
	_, err = s.firstBreach(newNetwork(nodes), upTo(len(nodes)))
	return err
}

// indifferent reports whether all choices and orders are plainly as good as
// each other, which spares a cluster with no topology any search.
func (j *job) indifferent(candidates []Node) bool {
	placed := func(n Node) bool { return len(n.Path) > 0 || n.NVLink != "" }
	if len(j.rules) > 0 || slices.ContainsFunc(candidates, placed) {
		return false
	}
	return alike(candidates) || j.layout.Parallel == nil && len(j.layout.Meshes) == 0
}

func checkRanks(nodes []Node) error {
	for _, n := range nodes {
		if n.Ranks < 1 {
			return fmt.Errorf("node %s would hold %d ranks, and needs at least 1", n.Name, n.Ranks)
		}
	}
	return nil
}

// alike reports whether all the nodes hold the same number of ranks.
func alike(nodes []Node) bool {
	return !slices.ContainsFunc(nodes, func(n Node) bool { return n.Ranks != nodes[0].Ranks })
}

func worldOf(nodes []Node) int {
	world := 0
	for _, n := range nodes {
		world += n.Ranks
	}
	return world
}

func sizesOf(nodes []Node) []int {
	sizes := make([]int, len(nodes))
	for i, n := range nodes {
		sizes[i] = n.Ranks
	}
	return sizes
}

// upTo returns 0, 1, …, n-1.
func upTo(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

// pick returns the elements of from at the given indices.
func pick[T any](from []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = from[index]
	}
	return picked
}
