package placement

import (
	"slices"

	"github.com/rankcoord/rankcoord/api"
)

// mostTries bounds how many sizes of an elastic job are tried.
const mostTries = 64

// Largest is Place for the greatest count from fewest to most that can be placed.
// There must be at least fewest candidates.
func Largest(candidates []Node, fewest, most int, spec Spec) (order []int, err error) {
	uniform := alike(candidates)
	for count, tries := min(most, len(candidates)), 0; count >= fewest && tries < mostTries; count-- {
		if uniform && count > fewest && !spec.allows(count*candidates[0].Ranks) {
			continue
		}
		tries++
		if order, err = Place(candidates, count, spec); err == nil {
			break
		}
	}
	return order, err
}

func (s Spec) allows(world int) bool { return world <= api.MaxRanks && s.Layout.Fits(world) }

// Resize returns the largest plan that can be made of a plan's nodes in their order,
// but for those in the vacant seats, and of the candidates, the nearest first. It gives
// indices into plan followed by candidates, or nil if fewer than fewest would remain.
func Resize(plan []Node, vacant []int, candidates []Node, fewest, most int, spec Spec) []int {
	nodes, seats, newcomers := slices.Concat(plan, candidates), upTo(len(plan)), ByNearness(plan, candidates)
	for i := range newcomers {
		newcomers[i] += len(plan)
	}
	for _, i := range vacant {
		if seats[i] = none; len(newcomers) > 0 {
			seats[i], newcomers = newcomers[0], newcomers[1:]
		}
	}
	largest := func(order []int) []int {
		return order[:largestPrefix(pick(nodes, order[:min(len(order), most)]), fewest, spec)]
	}
	best := largest(append(withoutGaps(seats, 1), newcomers...))
	// A gap moves all later ranks, which may break keep_within: try dropping whole blocks around the gaps.
	for block := 2; len(spec.KeepWithin) > 0 && block < len(seats) && len(best) < len(seats)-block; block++ {
		if len(seats)%block == 0 {
			if other := largest(withoutGaps(seats, block)); len(other) > len(best) {
				best = other
			}
		}
	}
	if len(best) == 0 {
		return nil
	}
	return best
}

// withoutGaps drops each block of seats that has an empty one.
func withoutGaps(seats []int, block int) (kept []int) {
	for chunk := range slices.Chunk(seats, block) {
		if !slices.Contains(chunk, none) {
			kept = append(kept, chunk...)
		}
	}
	return kept
}

// largestPrefix returns how many of the first nodes make the largest plan that spec allows, or 0.
func largestPrefix(nodes []Node, fewest int, spec Spec) int {
	for count, world, tries := len(nodes), worldOf(nodes), 0; count >= fewest && tries < mostTries; count-- {
		if spec.allows(world) {
			if tries++; Check(nodes[:count], spec) == nil {
				return count
			}
		}
		world -= nodes[count-1].Ranks
	}
	return 0
}

// Refill is Replacements, with its result in the form of Resize's.
func Refill(plan []Node, vacant []int, candidates []Node, fits func(seat, candidate int) bool, spec Spec) []int {
	chosen, ok := Replacements(plan, vacant, candidates, fits, spec)
	if !ok {
		return nil
	}
	order := upTo(len(plan))
	for k, i := range vacant {
		order[i] = len(plan) + chosen[k]
	}
	return order
}
