package placement

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func keep(pairs ...string) map[string]string {
	m := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		m[pair[0]] = pair[1]
	}
	return m
}

func TestPlace(t *testing.T) {
	tests := []struct {
		name  string
		nodes []Node
		spec  Spec
		want  []int
	}{
		{"no topology is name order", cluster(2, "- - - -"), Spec{Layout: parallel("tp=2")}, []int{0, 1, 2}},
		{"no layout and no topology is name order whatever the sizes", sized(cluster(0, "- - -"), 1, 8, 8), Spec{}, []int{0, 1}},
		{"the fastest axis stays under a leaf", cluster(2, "a b a b"), Spec{Layout: parallel("tp=4")}, []int{0, 2, 1, 3}},
		{"a leaf's name is only unique under its parent", cluster(1, "s/a t/a t/a"), Spec{}, []int{1, 2}},
		{"NVLink is nearer than a leaf", cluster(1, "a@x a@y b@y"), Spec{}, []int{1, 2}},
		{"nodes with no place are not near each other", cluster(1, "- - a a"), Spec{}, []int{2, 3}},
		{"the fewest leaves", cluster(1, "a b c c d d"), Spec{}, []int{2, 3, 4, 5}},
		{"a slow axis gets what a fast one cannot use", cluster(1, "a a b b c c"), Spec{Layout: parallel("pp=2")}, []int{0, 2, 4, 1, 3, 5}},
		{"a node that spoils the world is passed over", sized(cluster(0, "- - -"), 8, 7, 8), Spec{Layout: parallel("tp=2")}, []int{0, 2}},
		{"small nodes are not favoured for making fewer groups", sized(cluster(0, "- - - -"), 8, 8, 4, 4), Spec{Layout: parallel("tp=4")}, []int{0, 1}},
		{"odd nodes share a group", sized(cluster(0, "- - -"), 3, 2, 3), Spec{Layout: parallel("tp=2")}, []int{0, 2, 1}},
		{"keep_within outranks the fastest axis", cluster(1, "a a b b"), Spec{parallel("tp=2"), keep("dp", "tier0")}, []int{0, 2, 1, 3}},
		{"a tier above the top switch is the top switch", cluster(1, "a b b"), Spec{KeepWithin: keep("default_group", "tier5")}, []int{1, 2}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := Place(tt.nodes, len(tt.want), tt.spec)
			if err != nil || !slices.Equal(got, tt.want) {
				t.Errorf("got %v, %v; want %v", got, err, tt.want)
			}
		})
	}
}

func TestPlaceSaysWhyNot(t *testing.T) {
	tp4 := parallel("tp=4")
	tests := []struct {
		nodes []Node
		count int
		spec  Spec
		want  string
	}{
		{cluster(2, "- -"), 3, Spec{}, "cannot choose 3 of 2 nodes"},
		{cluster(2, "- -"), 0, Spec{}, "cannot choose 0 of 2 nodes"},
		{cluster(0, "-"), 1, Spec{}, "node n0 would hold 0 ranks"},
		{cluster(2, "- - -"), 3, Spec{Layout: tp4}, "3 × 2 = 6 ranks: world size 6 does not fit"},
		{sized(cluster(0, "a a"), 8, 7), 2, Spec{Layout: tp4}, "1 × 8 (n0) + 1 × 7 (n1) = 15 ranks: "},
		{sized(cluster(0, "a a a"), 8, 7, 7), 2, Spec{Layout: tp4}, "no other 2 of the 3 nodes were found"},
		{cluster(2, "- -"), 2, Spec{tp4, keep("tp", "rack")}, `cannot keep "tp" within "rack": use node, nvlink`},
		{cluster(2, "- -"), 2, Spec{tp4, keep("tp", "tier-1")}, `within "tier-1"`},
		{cluster(2, "- -"), 2, Spec{tp4, keep("tp", "0")}, `within "0"`},
		{cluster(2, "- -"), 2, Spec{tp4, keep("tq", "node")}, `keep_within names "tq", but the layout's kinds of group are default_group, `},
		{cluster(2, "a a"), 2, Spec{tp4, keep("tp", "node")}, "1 of 1 tp groups of 4 ranks break keep_within {tp: node}: one is on n0 (room for 2) and n1 (room for 2)"},
		{cluster(2, "a@x a"), 2, Spec{tp4, keep("tp", "nvlink")}, `one is on n0 (in "x") and n1 (no NVLink domain)`},
		{cluster(2, "s/a s/a s/a s/b s/c"), 4, Spec{tp4, keep("tp", "tier0")}, `n2 (in "s/a") and n3 (in "s/b"); the job needs 2 sets of 2 nodes, each under one tier0 switch; there is room for 1`},
		{cluster(1, "a a a b"), 4, Spec{tp4, keep("tp", "tier0")}, "; the job needs 4 nodes under one tier0 switch; the most is 3"},
		{cluster(1, "@x @x @y @y"), 4, Spec{tp4, keep("tp", "nvlink")}, "; the job needs 4 nodes in one NVLink domain; the most is 2"},
	}
	for _, tt := range tests {
		if _, err := Place(tt.nodes, tt.count, tt.spec); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v\nwant an error with: %s", err, tt.want)
		}
	}
}

func TestPlaceEqualsBruteForce(t *testing.T) {
	placed := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		// Brute force is slow, so few problems take most of a large cluster.
		n := 1 + r.IntN(8)
		count := 1 + r.IntN(min(n, 11-n))
		nodes, spec := messyCluster(r, n), randomSpec(r)
		if seed < 3 {
			nodes, count, spec = sized(messyCluster(r, 8-int(seed)), 2), 8-int(seed), Spec{Layout: parallel("pp=2")}
		}
		want := newOracle(nodes, spec).bruteForce(count)
		got, err := Place(nodes, count, spec)
		if !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Fatalf("seed %d: got %v, %v; want %v from %v", seed, got, err, want, nodes)
		}
		if want != nil {
			placed++
		}
	}
	if placed < 100 {
		t.Errorf("only %d problems had an answer", placed)
	}
}

func TestPlaceOnLargerMessyClusters(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		count := 12 * (1 + r.IntN(5))
		nodes, spec := messyCluster(r, count+r.IntN(40)), randomSpec(r)
		o := newOracle(nodes, spec)
		byName := o.score(upTo(count))
		got, err := Place(nodes, count, spec)
		if err != nil {
			if byName != nil {
				t.Fatalf("seed %d: name order would do, but: %v", seed, err)
			}
			continue
		}
		set := slices.Compact(slices.Sorted(slices.Values(got)))
		score := o.score(got)
		if len(set) != count || score == nil {
			t.Fatalf("seed %d: %v is not a placement of %d nodes", seed, got, count)
		}
		if byName != nil && slices.Compare(score, byName) > 0 {
			t.Errorf("seed %d: %v is worse than name order", seed, got)
		}
		if alone, err := Place(pick(nodes, set), count, spec); err != nil || !slices.Equal(pick(set, alone), got) {
			t.Errorf("seed %d: with no other candidates the order is %v, %v; want %v", seed, pick(set, alone), err, got)
		}
	}
}

func TestCheckAgreesWithOracle(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		nodes, spec := messyCluster(r, 1+r.IntN(8)), randomSpec(r)
		want := newOracle(nodes, spec).score(upTo(len(nodes))) != nil
		if err := Check(nodes, spec); (err == nil) != want {
			t.Errorf("seed %d: got %v, but allowed is %t", seed, err, want)
		}
	}
}
