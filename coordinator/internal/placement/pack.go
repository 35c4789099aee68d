package placement

import "slices"

// A packer makes blocks out of a network's nodes.
type packer struct {
	*network
	// steps are the ever wider places in which to look for a block's parts.
	steps []partition
}

func newPacker(net *network) packer {
	p := packer{network: net}
	for i, t := range net.tiers {
		if t.level == nvlinkLevel {
			// Of the blocks inside a domain, prefer those under one switch too.
			for _, outer := range net.tiers[i+1:] {
				p.steps = append(p.steps, t.meet(outer.partition))
			}
		}
		p.steps = append(p.steps, t.partition)
	}
	p.steps = slices.CompactFunc(append(p.steps, together(len(net.nodes))), partition.equal)
	return p
}

// stepsFor first takes the steps without leaving what the block must stay
// within. If that is not enough, the result at least shows what stands in the way.
func (p packer) stepsFor(b block) []partition {
	if len(b.within) == 0 {
		return p.steps
	}
	var fenced []partition
	for _, step := range p.steps {
		for _, l := range b.within {
			step = step.meet(p.at(l))
		}
		fenced = append(fenced, step)
	}
	return append(slices.CompactFunc(fenced, partition.equal), p.steps...)
}

// pack lists the nodes block by block.
func (p packer) pack(nodes []int, blocks []block) []int {
	bundles := p.loose(nodes)
	for _, b := range blocks {
		var all, made []bundle
		for _, step := range p.stepsFor(b) {
			made, bundles = bundleWithin(step, bundles, b.ranks)
			all = interleave(all, made)
		}
		// The last step leaves nothing over, because a block divides the world.
		bundles = all
	}
	return unpack(bundles)
}
