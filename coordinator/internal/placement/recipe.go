package placement

import (
	"cmp"
	"slices"
)

// maxRecipes bounds the recipes made from one ranking of the kinds. It covers
// every order of three kinds that leave their nodes.
const maxRecipes = 8

// A recipe is one way to build a placement from the bottom up: bundle nodes
// into blocks, those into larger blocks, and so on, each from parts that are as
// near each other as can be.
type recipe struct {
	blocks []block // each a multiple of the one before
	// seats says where the nodes go, taken block by block. Nil means in order.
	seats []int
}

// A block is a number of ranks that should be near each other.
type block struct {
	ranks int
	// within has what keep_within demands of this block or of one around it.
	within []level
}

// seat turns nodes listed block by block into an order.
func (r recipe) seat(packed []int) []int {
	if r.seats == nil {
		return packed
	}
	order := make([]int, len(packed))
	for i, node := range packed {
		order[r.seats[i]] = node
	}
	return order
}

// evenRecipes returns recipes for nodes that hold size ranks each.
//
// Such nodes can take any seat, so a block need not be a run of seats. Taking
// the axes fastest first is usually best, but not always: if every dp group
// must cross the spines anyway, pp groups can still be kept under leaves. So
// there is a recipe for each order of the axes.
func (s *shape) evenRecipes(size int) []recipe {
	if recipes, ok := s.recipes[size]; ok {
		return recipes
	}
	seats := s.seat(slices.Repeat([]int{size}, s.world/size))
	start := apart(len(seats.sizes))
	kinds := slices.Concat(seats.kept, seats.axes)
	chains := growChains(nil, []partition{start}, kinds)
	if len(s.rules) > 0 {
		// With the kept kinds first, the smaller ones inside them may never get
		// their turn.
		slices.SortStableFunc(kinds, func(a, b []footprint) int {
			return cmp.Compare(start.join(b).units, start.join(a).units)
		})
		chains = append(chains, growChains(nil, []partition{start}, kinds)...)
	}
	var recipes []recipe
	for i, chain := range chains {
		same := func(earlier []partition) bool { return slices.EqualFunc(earlier, chain, partition.equal) }
		if !slices.ContainsFunc(chains[:i], same) {
			recipes = append(recipes, s.chainRecipe(chain, seats))
		}
	}
	s.recipes[size] = recipes
	return recipes
}

// growChains adds to chains the ways to continue chain, a list of ever coarser
// partitions of the seats, by joining the seats of one kind's groups at a time.
func growChains(chains [][]partition, chain []partition, kinds [][]footprint) [][]partition {
	last := chain[len(chain)-1]
	var tried []partition
	for _, footprints := range kinds {
		if len(chains) == maxRecipes {
			return chains
		}
		next := last.join(footprints)
		if next.units < last.units && next.even() && !slices.ContainsFunc(tried, next.equal) {
			tried = append(tried, next)
			chains = growChains(chains, append(slices.Clip(chain), next), kinds)
		}
	}
	if len(tried) == 0 {
		chains = append(chains, chain)
	}
	return chains
}

// chainRecipe makes a block of each partition in the chain but the first, in
// which every seat is alone.
func (s *shape) chainRecipe(chain []partition, seats *seating) recipe {
	r := recipe{seats: upTo(len(seats.sizes))}
	for i, p := range chain[1:] {
		b := block{ranks: s.world / p.units}
		for k, rule := range s.rules {
			// A rule binds each block up to the first that holds its groups whole.
			if crossing(seats.kept[k], chain[i], chain[0].unit) > 0 {
				b.within = append(b.within, rule.within)
			}
		}
		r.blocks = append(r.blocks, b)
		// A stable sort, by buckets.
		members := partition{pick(p.unit, r.seats), p.units}.members()
		r.seats = pick(r.seats, slices.Concat(members...))
	}
	return r
}

// unevenRecipes returns recipes for nodes of different sizes. Where a seat's
// ranks begin then depends on the nodes before it, so blocks are runs of ranks.
func (s *shape) unevenRecipes() []recipe {
	recipes := []recipe{s.runRecipe(slices.Concat(s.kept, s.axes))}
	if len(s.rules) > 0 {
		recipes = append(recipes, s.runRecipe(s.kept))
	}
	return recipes
}

// runRecipe makes a block of each kind's reach, short of the whole world.
func (s *shape) runRecipe(kinds []kind) recipe {
	var reaches []int
	for _, k := range kinds {
		reaches = append(reaches, k.reach())
	}
	slices.Sort(reaches)
	var r recipe
	inner := 1
	for _, reach := range reaches {
		b := block{ranks: inner / gcd(inner, reach) * reach}
		if b.ranks == inner || b.ranks == s.world || s.world%b.ranks != 0 {
			continue
		}
		for k, rule := range s.rules {
			if inner%s.kept[k].reach() != 0 {
				b.within = append(b.within, rule.within)
			}
		}
		r.blocks, inner = append(r.blocks, b), b.ranks
	}
	return r
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
