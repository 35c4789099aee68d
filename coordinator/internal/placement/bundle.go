package placement

// A bundle is nodes that will be seated together. Lists of bundles are always
// sorted by turn.
type bundle struct {
	nodes []int
	ranks int
	// turn is the position of its last node in the list that packing began with.
	turn int
}

// loose makes a bundle of each node.
func (net *network) loose(nodes []int) []bundle {
	bundles := make([]bundle, len(nodes))
	for i, node := range nodes {
		bundles[i] = bundle{nodes[i : i+1], net.nodes[node].Ranks, i}
	}
	return bundles
}

func unpack(bundles []bundle) []int {
	nodes := make([]int, 0, countNodes(bundles))
	for _, b := range bundles {
		nodes = append(nodes, b.nodes...)
	}
	return nodes
}

func countNodes(bundles []bundle) int {
	n := 0
	for _, b := range bundles {
		n += len(b.nodes)
	}
	return n
}

// interleave makes one list of two.
func interleave(a, b []bundle) []bundle {
	switch {
	case len(a) == 0:
		return b
	case len(b) == 0:
		return a
	}
	both := make([]bundle, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if b[0].turn < a[0].turn {
			a, b = b, a
		}
		both, a = append(both, a[0]), a[1:]
	}
	return append(append(both, a...), b...)
}

// bundleWithin merges parts that share a unit into bundles of a whole number of
// blocks. It returns those, and the parts left over, which overwrite parts.
func bundleWithin(p partition, parts []bundle, blockRanks int) (made, left []bundle) {
	sets := findBlocks(p, parts, blockRanks)
	if len(sets) == 0 {
		return nil, parts
	}
	// Going through the parts in order keeps both results sorted.
	setOf := make([]int, len(parts)) // counted from 1
	for s, set := range sets {
		for _, i := range set {
			setOf[i] = s + 1
		}
	}
	made = make([]bundle, 0, len(sets))
	nodes := make([]int, 0, countNodes(parts))
	for i, s := range setOf {
		if s == 0 || sets[s-1][len(sets[s-1])-1] != i {
			continue
		}
		start, ranks := len(nodes), 0
		for _, member := range sets[s-1] {
			nodes, ranks = append(nodes, parts[member].nodes...), ranks+parts[member].ranks
		}
		made = append(made, bundle{nodes[start:], ranks, parts[i].turn})
	}
	left = parts[:0]
	for i, s := range setOf {
		if s == 0 {
			left = append(left, parts[i])
		}
	}
	return made, left
}

// findBlocks returns disjoint sets of parts, by index, that each share a unit
// and have a multiple of blockRanks.
//
// A unit's parts are stacked until the remainder of their sum repeats, which
// shows that the top of the stack is a multiple. Parts of one size thus make as
// many blocks as the unit has room for.
func findBlocks(p partition, parts []bundle, blockRanks int) (sets [][]int) {
	units := roomyUnits(p, parts, blockRanks)
	if len(units) == 0 {
		return nil
	}
	var stack []int
	remainders := []int{0}               // of the sum of stack[:i]
	heights := make([]int32, blockRanks) // by remainder: where it was last put in remainders
	found := make([]int, 0, len(parts))  // the sets end to end
	for _, unit := range units {
		stack, remainders = stack[:0], remainders[:1]
		for _, i := range unit {
			stack = append(stack, i)
			r := (remainders[len(remainders)-1] + parts[i].ranks) % blockRanks
			if h := int(heights[r]); h < len(remainders) && remainders[h] == r {
				start := len(found)
				found = append(found, stack[h:]...)
				sets = append(sets, found[start:])
				stack, remainders = stack[:h], remainders[:h+1]
			} else {
				heights[r], remainders = int32(len(remainders)), append(remainders, r)
			}
		}
	}
	return sets
}

// roomyUnits lists, by index, the parts inside each unit that has at least a
// block's worth of them.
func roomyUnits(p partition, parts []bundle, blockRanks int) [][]int {
	ranks, roomy := make([]int, p.units), false
	for _, part := range parts {
		if unit := p.unit[part.nodes[0]]; p.holds(part.nodes) {
			ranks[unit] += part.ranks
			roomy = roomy || ranks[unit] >= blockRanks
		}
	}
	if !roomy {
		return nil
	}
	elsewhere := p.units
	homes := partition{make([]int, len(parts)), p.units + 1}
	for i, part := range parts {
		homes.unit[i] = elsewhere
		if unit := p.unit[part.nodes[0]]; ranks[unit] >= blockRanks && p.holds(part.nodes) {
			homes.unit[i] = unit
		}
	}
	return homes.members()[:elsewhere]
}
