package placement

// arrange orders all the network's nodes.
func (s *shape) arrange(net *network) []int {
	if order, ok := s.bestOrder(net); ok {
		return order
	}
	return s.packedOrder(net)
}

// packedOrder returns the best of name order and what the recipes give.
func (s *shape) packedOrder(net *network) []int {
	var best contest
	best.enter(s.cost(net, upTo(len(net.nodes))))

	p, tree := newPacker(net), net.treeOrder()
	if alike(net.nodes) {
		for _, r := range s.evenRecipes(net.nodes[0].Ranks) {
			best.enter(s.cost(net, r.seat(p.pack(tree, r.blocks))))
		}
		return best.order
	}
	for _, start := range [][]int{tree, net.largestFirst(tree)} {
		for _, r := range s.unevenRecipes() {
			best.enter(s.cost(net, p.pack(start, r.blocks)))
		}
	}
	return best.order
}
