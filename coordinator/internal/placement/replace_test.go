package placement

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// spares is cluster with other names.
func spares(ranks int, places string) []Node {
	nodes := cluster(ranks, places)
	for i := range nodes {
		nodes[i].Name = "spare-" + nodes[i].Name
	}
	return nodes
}

func TestReplacements(t *testing.T) {
	pairs, tp8 := Spec{parallel("tp=2"), keep("tp", "nvlink")}, Spec{Layout: parallel("tp=8")}
	tests := []struct {
		name       string
		plan       []Node
		seats      []int
		candidates []Node
		fits       func(seat, candidate int) bool
		spec       Spec
		want       []int // nil if there is no answer
	}{
		{name: "name order with no topology", plan: cluster(1, "- -"), seats: []int{1}, candidates: spares(1, "- -"), want: []int{0}},
		{name: "the same spine", plan: cluster(1, "s/a"), seats: []int{0}, candidates: spares(1, "t/a s/b s/c"), want: []int{1}},
		{name: "the same leaf", plan: cluster(1, "s/a"), seats: []int{0}, candidates: spares(1, "s/b s/a s/a"), want: []int{1}},
		{name: "the same domain", plan: cluster(1, "a@x"), seats: []int{0}, candidates: spares(1, "a@y b@x"), want: []int{1}},
		{name: "a node returns to its seat", plan: cluster(1, "- -"), seats: []int{1, 0}, candidates: cluster(1, "- -"), want: []int{1, 0}},
		{name: "no seat robs another's neighbour", plan: cluster(1, "s/a s/b"), seats: []int{0, 1}, candidates: spares(1, "s/b t/c"), want: []int{1, 0}},
		{
			name: "unless it can use no other", plan: cluster(1, "s/a s/b"), seats: []int{0, 1}, candidates: spares(1, "s/b t/c"),
			fits: func(seat, candidate int) bool { return seat == 1 || candidate == 0 }, want: []int{0, 1},
		},
		{
			name: "a group that lost both its nodes stays whole", plan: cluster(4, "s/a s/a"), seats: []int{0, 1},
			candidates: spares(4, "s/a s/b s/b s/b"), spec: tp8, want: []int{1, 2},
		},
		{
			name: "in the nearest unit with room", plan: cluster(4, "s/a s/a"), seats: []int{0, 1},
			candidates: spares(4, "t/c t/c s/a s/b s/b"), spec: tp8, want: []int{3, 4},
		},
		{
			name: "where its nodes fit", plan: cluster(4, "s/a s/a"), seats: []int{0, 1}, candidates: spares(4, "s/a s/b s/b t/c t/c"), spec: tp8,
			fits: func(_, candidate int) bool { return candidate != 2 }, want: []int{3, 4},
		},
		{
			name: "groups exchange candidates", plan: cluster(4, "s/a s/b s/a s/b"), seats: []int{0, 1, 2, 3},
			candidates: spares(4, "s/a s/a s/b s/b"), spec: tp8, want: []int{0, 1, 3, 2},
		},
		{
			name: "a survivor's group comes first", plan: cluster(4, "s/a s/a s/a s/a"), seats: []int{0, 1, 2},
			candidates: spares(4, "s/a s/a s/b s/b"), spec: tp8, want: []int{2, 3, 0},
		},
		{
			name: "nearness decides if a group must cross anyway", plan: cluster(4, "s/a s/a"), seats: []int{0, 1},
			candidates: spares(4, "s/b s/c s/a"), spec: tp8, want: []int{2, 0},
		},
		{name: "too few", plan: cluster(1, "- -"), seats: []int{0, 1}, candidates: spares(1, "-")},
		{name: "a survivor ties the seat", plan: cluster(1, "a@x a@x"), seats: []int{0}, candidates: spares(1, "a@y"), spec: pairs},
		{name: "a spare takes the seat's ranks", plan: cluster(1, "@x @x"), seats: []int{0}, candidates: spares(8, "@x"), spec: pairs, want: []int{0}},
		{
			name: "a lost domain moves to the nearest with room", plan: cluster(1, "s/a@x s/a@x"), seats: []int{0, 1},
			candidates: spares(1, "s/a@x t/b@y t/b@y s/c@z s/c@z"), spec: pairs, want: []int{3, 4},
		},
		{
			name: "a domain gives way to one that fits nowhere else", plan: cluster(1, "@w @w @x @x"), seats: []int{0, 1, 2, 3},
			candidates: spares(1, "@y @y @z @z @z"), spec: pairs,
			fits: func(seat, candidate int) bool { return seat < 2 || candidate < 3 }, want: []int{2, 3, 0, 1},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, ok := Replacements(tt.plan, tt.seats, tt.candidates, tt.fits, tt.spec)
			if ok != (tt.want != nil) || !slices.Equal(got, tt.want) {
				t.Errorf("got %v, %t; want %v", got, ok, tt.want)
			}
		})
	}
}

func TestReplacementsAreFoundWhenBruteForceFindsThem(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(800) {
		r := rand.New(rand.NewPCG(seed, 3))
		nodes := sized(messyCluster(r, 10), 1)
		spec := Spec{parallel("tp=2"), keep("tp", oneOf(r, "nvlink", "tier0"), "dp", oneOf(r, "tier1", "tier2"))}
		if r.IntN(2) == 0 {
			delete(spec.KeepWithin, "dp")
		}
		o := newOracle(nodes, spec)
		order := r.Perm(len(nodes))
		for tries := 0; tries < 100 && !o.allows(o.holders(order[:4])); tries++ {
			order = r.Perm(len(nodes))
		}
		plan, rest := order[:4], order[4:]
		if !o.allows(o.holders(plan)) {
			continue
		}
		seats, banned := r.Perm(4)[:1+r.IntN(4)], r.Uint64()&r.Uint64()
		fits := func(seat, candidate int) bool { return banned>>(seat*8+candidate)&1 == 0 }
		works := func(takers []int) bool {
			next := slices.Clone(plan)
			for i, seat := range seats {
				if next[seat] = rest[takers[i]]; !fits(seat, takers[i]) || slices.Index(takers, takers[i]) != i {
					return false
				}
			}
			return o.allows(o.holders(next))
		}
		possible := false
		eachSequence(len(rest), len(seats), nil, func(takers []int) { possible = possible || works(takers) })

		got, ok := Replacements(pick(nodes, plan), seats, pick(nodes, rest), fits, spec)
		if ok != possible || ok && !works(got) {
			t.Fatalf("seed %d: got %v, %t, and possible is %t", seed, got, ok, possible)
		}
		outcomes[ok]++
	}
	if outcomes[true] < 50 || outcomes[false] < 50 {
		t.Errorf("too few problems of one outcome: %v", outcomes)
	}
}

// Twenty pairs cannot go into nineteen domains, and there are 19! ways to find out.
func TestReplacementsGiveUp(t *testing.T) {
	plan, candidates := make([]Node, 40), make([]Node, 57)
	for i := range plan {
		plan[i] = Node{Name: string(rune('A' + i)), NVLink: "lost", Ranks: 1}
	}
	for i := range candidates {
		candidates[i] = Node{Name: "spare" + string(rune('A'+i)), NVLink: string(rune('a' + i/3)), Ranks: 1}
	}
	if got, ok := Replacements(plan, upTo(len(plan)), candidates, nil, Spec{parallel("tp=2"), keep("tp", "nvlink")}); ok {
		t.Errorf("got %v", got)
	}
}
