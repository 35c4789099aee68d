package placement

import "slices"

// shortlist packs like pack, but looks no farther for each block than it must
// to find count nodes. It lists them block by block. Only from nodes of mixed
// sizes may it list more or fewer.
func (p packer) shortlist(nodes []int, blocks []block, count int) []int {
	bundles := p.loose(nodes)
	for i, b := range blocks {
		var near, made []bundle
		for _, step := range p.stepsFor(b) {
			near = interleave(near, made)
			if made, bundles = bundleWithin(step, bundles, b.ranks); countNodes(near)+countNodes(made) >= count {
				break
			}
		}
		// Later blocks may choose freely among equally good bundles. But once the
		// nearer ones fall short all of them are needed, and the choice is made
		// here, unless keep_within has the last word.
		if len(near) > 0 && (i+1 == len(blocks) || len(blocks[i+1].within) == 0) {
			made = firstBundles(made, count-countNodes(near))
		}
		bundles = interleave(near, made)
	}
	return p.gather(bundles, count)
}

// firstBundles returns the shortest prefix that has count nodes, or else all.
func firstBundles(bundles []bundle, count int) []bundle {
	for i, b := range bundles {
		if count -= len(b.nodes); count <= 0 {
			return bundles[:i+1]
		}
	}
	return bundles
}

// gather lists the bundles' nodes. If it can, it lists just count that make up
// whole bundles, from the nearest unit that has so many.
func (p packer) gather(bundles []bundle, count int) []int {
	for _, step := range p.steps {
		// The first unit to have enough is tried first: its parts are the fullest.
		tally := make([]int, step.units)
		for _, b := range bundles {
			unit := step.unit[b.nodes[0]]
			if tally[unit] >= count || !step.holds(b.nodes) {
				continue
			}
			if tally[unit] += len(b.nodes); tally[unit] < count {
				continue
			}
			inside := slices.DeleteFunc(slices.Clone(bundles), func(b bundle) bool {
				return step.unit[b.nodes[0]] != unit || !step.holds(b.nodes)
			})
			if chosen, ok := exactly(inside, count); ok {
				return unpack(chosen)
			}
		}
	}
	return unpack(bundles)
}

// exactly picks the first bundles that fit in count nodes. If those leave a
// gap, it exchanges one of them for a bundle that is so much larger.
func exactly(bundles []bundle, count int) (chosen []bundle, ok bool) {
	passed := map[int]bundle{} // by its number of nodes
	for _, b := range bundles {
		if len(b.nodes) <= count {
			chosen = append(chosen, b)
			if count -= len(b.nodes); count == 0 {
				return chosen, true
			}
		} else if _, ok := passed[len(b.nodes)]; !ok {
			passed[len(b.nodes)] = b
		}
	}
	for i, b := range slices.Backward(chosen) {
		if larger, ok := passed[len(b.nodes)+count]; ok {
			chosen[i] = larger
			return chosen, true
		}
	}
	return nil, false
}
