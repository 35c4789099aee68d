package placement

import (
	"cmp"
	"slices"
)

// ByNearness returns the indices of all the candidates, ordered best first to
// be a plan's spares or to be appended to it. The nodes of a domain stay
// together, and domains go by the nearest tier that they share with the plan.
func ByNearness(plan, candidates []Node) []int {
	net := newNetwork(slices.Concat(candidates, plan))
	domains := net.domains()

	distance := slices.Repeat([]int{len(net.tiers)}, domains.units)
	for height, t := range net.tiers {
		used := make([]bool, t.units)
		for _, unit := range t.unit[len(candidates):] {
			used[unit] = true
		}
		for i := range candidates {
			if d := domains.unit[i]; used[t.unit[i]] {
				distance[d] = min(distance[d], height)
			}
		}
	}

	order := slices.DeleteFunc(net.treeOrder(), func(i int) bool { return i >= len(candidates) })
	first := make([]int, domains.units)
	for turn, i := range slices.Backward(order) {
		first[domains.unit[i]] = turn
	}
	slices.SortStableFunc(order, func(a, b int) int {
		a, b = domains.unit[a], domains.unit[b]
		return cmp.Or(cmp.Compare(distance[a], distance[b]), cmp.Compare(first[a], first[b]))
	})
	return order
}
