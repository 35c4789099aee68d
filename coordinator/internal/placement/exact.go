package placement

import (
	"fmt"
	"slices"
)

// The limits of the exhaustive search. They admit any eight nodes of up to 50
// ranks each, and more nodes or ranks where many nodes are interchangeable.
const (
	// maxSeatings bounds orders × nodes. Eight nodes need 8! × 8.
	maxSeatings = 400_000
	// maxRankVisits bounds sequences of sizes × ranks, since each sequence has
	// footprints of its own.
	maxRankVisits = 1 << 24
	// maxExactNodes is the most nodes worth classifying.
	maxExactNodes = 64
	// setOverhead is what it takes to start on a set, in seatings.
	setOverhead = 512
)

// twins divides the nodes into classes whose members no cost can tell apart but
// by name. A search need only take the members of a class in name order.
func (net *network) twins() [][]int {
	keys := make([][]int, len(net.nodes))
	for _, t := range net.tiers {
		sizes := t.sizes()
		for i, unit := range t.unit {
			if sizes[unit] == 1 {
				unit = -1 // being alone is the same anywhere
			}
			keys[i] = append(keys[i], unit)
		}
	}
	return partitionBy(len(keys), func(i int) (string, bool) {
		return fmt.Sprint(net.nodes[i].Ranks, keys[i]), true
	}).members()
}

// bySize divides the nodes by the number of ranks that they hold.
func (net *network) bySize() partition {
	return partitionBy(len(net.nodes), func(i int) (int, bool) { return net.nodes[i].Ranks, true })
}

// interleavings counts the ways to merge the lists, each keeping its order.
// It stops counting once past maxSeatings.
func interleavings(lists [][]int) int {
	ways, merged := 1, 0
	for _, list := range lists {
		for i := range list {
			merged++
			if ways = ways * merged / (i + 1); ways > maxSeatings {
				return ways
			}
		}
	}
	return ways
}

// everySet lists every choice of count nodes, twins aside, unless ordering them
// all exhaustively would take too long.
func everySet(net *network, count int) (sets [][]int, ok bool) {
	if count == len(net.nodes) {
		return [][]int{upTo(count)}, true
	}
	if len(net.nodes) > maxExactNodes {
		return nil, false
	}
	classes := net.twins()
	taken := make([][]int, len(classes))
	work := 0
	var take func(class, wanted, left int) bool
	take = func(class, wanted, left int) bool {
		if class == len(classes) {
			sets = append(sets, slices.Sorted(slices.Values(slices.Concat(taken...))))
			work += interleavings(taken)*count + setOverhead
			return work <= maxSeatings
		}
		left -= len(classes[class])
		for n := max(0, wanted-left); n <= min(wanted, len(classes[class])); n++ {
			taken[class] = classes[class][:n]
			if !take(class+1, wanted-n, left) {
				return false
			}
		}
		return true
	}
	if !take(0, count, len(net.nodes)) {
		return nil, false
	}
	return sets, true
}

// bestOrder tries every order of the network's nodes, twins aside, unless that
// would take too long.
func (s *shape) bestOrder(net *network) (order []int, ok bool) {
	n := len(net.nodes)
	if n > maxExactNodes {
		return nil, false
	}
	classes := net.twins()
	if interleavings(classes)*n > maxSeatings || interleavings(net.bySize().members())*s.world > maxRankVisits {
		return nil, false
	}

	var (
		best  contest
		seats *seating
		fill  func(seat int)
	)
	trial := &cost{order: make([]int, n)}
	fill = func(seat int) {
		if seat == n {
			s.countCrossings(trial, net, seats)
			best.enter(trial)
			return
		}
		for i, class := range classes {
			if len(class) > 0 && net.nodes[class[0]].Ranks == seats.sizes[seat] {
				trial.order[seat], classes[i] = class[0], class[1:]
				fill(seat + 1)
				classes[i] = class
			}
		}
	}
	sizes := sizesOf(net.nodes)
	slices.Sort(sizes)
	for more := true; more; more = nextPermutation(sizes) {
		seats = s.seat(sizes)
		fill(0)
	}
	return best.order, true
}

// nextPermutation advances s in lexicographic order, unless it is the last.
func nextPermutation(s []int) bool {
	i := len(s) - 2
	for i >= 0 && s[i] >= s[i+1] {
		i--
	}
	if i < 0 {
		return false
	}
	j := len(s) - 1
	for s[j] <= s[i] {
		j--
	}
	s[i], s[j] = s[j], s[i]
	slices.Reverse(s[i+1:])
	return true
}
