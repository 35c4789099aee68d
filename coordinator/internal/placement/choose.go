package placement

import (
	"cmp"
	"slices"
)

// maxSizes bounds the sizes of node for which a job of that size alone is tried.
const maxSizes = 3

// proposeSets returns a few promising choices of count nodes, each in name
// order. The first count are always among them.
func (j *job) proposeSets(net *network, count int) ([][]int, error) {
	sets := [][]int{upTo(count)}
	propose := func(nodes []int) {
		set := slices.Sorted(slices.Values(nodes))
		if !slices.ContainsFunc(sets, func(s []int) bool { return slices.Equal(s, set) }) {
			sets = append(sets, set)
		}
	}

	classes := net.bySize().members()
	size := func(class []int) int { return net.nodes[class[0]].Ranks }
	classes = slices.DeleteFunc(classes, func(class []int) bool {
		return len(class) < count || !j.layout.Fits(count*size(class))
	})
	slices.SortFunc(classes, func(a, b []int) int { return cmp.Compare(size(b), size(a)) })
	for _, class := range classes[:min(len(classes), maxSizes)] {
		s, err := j.shape(count * size(class))
		if err != nil {
			return nil, err
		}
		own := net
		if len(class) < len(net.nodes) {
			own = newNetwork(pick(net.nodes, class))
		}
		propose(pick(class, s.chooseAlike(own, count)))
	}
	if alike(net.nodes) {
		return sets, nil
	}

	byName, ok := j.fit(net, upTo(len(net.nodes)), count)
	if !ok {
		return sets, nil
	}
	propose(byName)
	// Other mixtures make other worlds, but mostly with the same blocks.
	s, err := j.shape(worldOf(pick(net.nodes, byName)))
	if err != nil {
		return nil, err
	}
	p, fullest := newPacker(net), net.fullestFirst(count)
	for _, start := range [][]int{fullest, net.largestFirst(fullest)} {
		for _, r := range s.unevenRecipes() {
			if nodes, ok := j.fit(net, followedBy(p.shortlist(start, r.blocks, count), start), count); ok {
				propose(nodes)
			}
		}
	}
	return sets, nil
}

// chooseAlike chooses count nodes from a network whose nodes are of one size.
func (s *shape) chooseAlike(net *network, count int) []int {
	var best contest
	p, fullest := newPacker(net), net.fullestFirst(count)
	for _, r := range s.evenRecipes(net.nodes[0].Ranks) {
		best.enter(s.cost(net, r.seat(p.shortlist(fullest, r.blocks, count))))
	}
	return best.order
}

// followedBy returns some nodes, and after them the others in all, which lists
// the whole network.
func followedBy(some, all []int) []int {
	listed := make([]bool, len(all))
	for _, node := range some {
		listed[node] = true
	}
	return slices.Concat(some, slices.DeleteFunc(slices.Clone(all), func(node int) bool { return listed[node] }))
}
