package placement

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/groups"
)

// An oracle judges placements straight from the objective that cost describes,
// rank by rank and name by name. It shares no code with what it tests.
type oracle struct {
	nodes  []Node
	spec   Spec
	tiers  []string
	units  map[string][]string // by tier and node
	axes   map[int][]string    // by world
	groups map[int]map[string][][]int
}

func newOracle(nodes []Node, spec Spec) *oracle {
	o := &oracle{
		nodes: nodes, spec: spec, tiers: []string{"node", "nvlink", "tier0", "tier1", "tier2"},
		units: map[string][]string{}, axes: map[int][]string{}, groups: map[int]map[string][][]int{},
	}
	for _, n := range nodes {
		for i, tier := range o.tiers {
			unit := "node " + n.Name
			if tier == "nvlink" && n.NVLink != "" {
				unit = n.NVLink
			} else if i >= 2 && len(n.Path) > 0 {
				unit = strings.Join(n.Path[:max(1, len(n.Path)-(i-2))], "/")
			}
			o.units[tier] = append(o.units[tier], unit)
		}
	}
	return o
}

// holders says which node holds each rank, or nothing if the layout does not fit.
func (o *oracle) holders(order []int) []int {
	var holders []int
	for _, node := range order {
		for range o.nodes[node].Ranks {
			holders = append(holders, node)
		}
	}
	world := len(holders)
	if !o.spec.Layout.Fits(world) {
		return nil
	}
	if o.groups[world] == nil {
		m, _ := groups.New(o.spec.Layout, world)
		if o.axes[world] = m.Axes(); len(m.Axes()) == 0 {
			o.axes[world] = []string{groups.DefaultGroup}
		}
		o.groups[world] = map[string][][]int{}
		for g := range m.All() {
			o.groups[world][g.Kind] = append(o.groups[world][g.Kind], g.Ranks)
		}
	}
	return holders
}

func (o *oracle) crossing(holders []int, kind, tier string) int {
	units, n := o.units[tier], 0
	for _, ranks := range o.groups[len(holders)][kind] {
		if slices.ContainsFunc(ranks, func(r int) bool { return units[holders[r]] != units[holders[ranks[0]]] }) {
			n++
		}
	}
	return n
}

func (o *oracle) allows(holders []int) bool {
	for kind, tier := range o.spec.KeepWithin {
		if o.crossing(holders, kind, tier) > 0 {
			return false
		}
	}
	return holders != nil
}

// score returns numbers to be compared in turn, or nil if the order is not allowed.
func (o *oracle) score(order []int) []float64 {
	const mostAxes = 8
	holders := o.holders(order)
	if !o.allows(holders) {
		return nil
	}
	score := make([]float64, mostAxes*len(o.tiers), (mostAxes+1)*len(o.tiers)+len(order))
	for a, axis := range o.axes[len(holders)] {
		for t, tier := range o.tiers {
			score[a*len(o.tiers)+t] = float64(o.crossing(holders, axis, tier)) / float64(len(o.groups[len(holders)][axis]))
		}
	}
	for _, tier := range o.tiers {
		units := pick(o.units[tier], order)
		slices.Sort(units)
		score = append(score, float64(len(slices.Compact(units))))
	}
	for _, node := range order {
		score = append(score, float64(node))
	}
	return score
}

// bruteForce returns the best of all orders of count nodes, or nil if none is allowed.
func (o *oracle) bruteForce(count int) (best []int) {
	var lowest []float64
	eachSequence(len(o.nodes), count, nil, func(order []int) {
		if score := o.score(order); score != nil && (best == nil || slices.Compare(score, lowest) < 0) {
			best, lowest = slices.Clone(order), score
		}
	})
	return best
}

// eachSequence visits every sequence of count distinct numbers below n.
func eachSequence(n, count int, prefix []int, visit func([]int)) {
	if len(prefix) == count {
		visit(prefix)
		return
	}
	for i := range n {
		if !slices.Contains(prefix, i) {
			eachSequence(n, count, append(prefix, i), visit)
		}
	}
}

func parallel(s string) groups.Layout {
	p, err := groups.ParseParallel(s)
	if err != nil {
		panic(err)
	}
	return groups.Layout{Parallel: &p}
}

func meshes(specs ...string) (l groups.Layout) {
	for _, s := range specs {
		m, err := groups.ParseMesh(s)
		if err != nil {
			panic(err)
		}
		l.Meshes = append(l.Meshes, m)
	}
	return l
}

// cluster makes nodes n0, n1, … from places such as "spine/leaf", "leaf@domain" or "-".
func cluster(ranks int, places string) []Node {
	var nodes []Node
	for i, place := range strings.Fields(places) {
		n := Node{Name: fmt.Sprint("n", i), Ranks: ranks}
		if place, n.NVLink, _ = strings.Cut(place, "@"); cmp.Or(place, "-") != "-" {
			n.Path = strings.Split(place, "/")
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func sized(nodes []Node, ranks ...int) []Node {
	for i := range nodes {
		nodes[i].Ranks = ranks[i%len(ranks)]
	}
	return nodes
}

func oneOf[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// messyCluster has paths of unequal depth, repeated leaf names and NVLink
// domains that ignore the switches. One in three has nodes of different sizes.
func messyCluster(r *rand.Rand, n int) []Node {
	ranks, uneven, linked := oneOf(r, 1, 2, 2, 3), r.IntN(3) == 0, r.IntN(2) == 0
	nodes := make([]Node, n)
	for i := range nodes {
		path := []string{"core", fmt.Sprint("spine", r.IntN(2)), fmt.Sprint("leaf", r.IntN(1+n/4))}
		nodes[i] = Node{Name: fmt.Sprint("n", i), Ranks: ranks, Path: path[:oneOf(r, 0, 2, 3, 3, 3, 3, 3, 3)]}
		if uneven {
			nodes[i].Ranks = oneOf(r, 1, 2, 2, 4)
		}
		if linked && r.IntN(5) > 0 {
			nodes[i].NVLink = fmt.Sprint("nvl", r.IntN(1+n/3))
		}
	}
	return nodes
}

func randomSpec(r *rand.Rand) Spec {
	spec := Spec{Layout: oneOf(r,
		groups.Layout{}, parallel("tp=2"), parallel("tp=4"), parallel("tp=3"), parallel("pp=2"), parallel("tp=2,pp=2"),
		parallel("tp=2,ep=3,etp=1"), meshes("dp=-1,pp=2,tp=2"), meshes("dp=-1,tp=2", "ep=2,edp=-1"),
	)}
	if r.IntN(3) == 0 {
		m, _ := groups.New(spec.Layout, 24)
		spec.KeepWithin = map[string]string{}
		for range oneOf(r, 1, 1, 2) {
			spec.KeepWithin[oneOf(r, m.Kinds()...)] = oneOf(r, "node", "nvlink", "tier0", "tier1", "tier1", "tier2")
		}
	}
	return spec
}

// unevenCluster has n free nodes, named rack by rack, in a tree of 8 leaves to
// a spine. Between a quarter and all of a leaf's slots are free. If linked, a
// leaf is also an NVLink domain.
func unevenCluster(r *rand.Rand, n, slots, ranks int, linked bool) []Node {
	var nodes []Node
	for leaf := 0; len(nodes) < n; leaf++ {
		for range slots - r.IntN(slots*3/4+1) {
			node := Node{Name: fmt.Sprint("n", len(nodes)), Ranks: ranks, Path: []string{"core", fmt.Sprint("spine", leaf/8), fmt.Sprint("leaf", leaf%8)}}
			if linked {
				node.NVLink = fmt.Sprint("nvl", leaf)
			}
			nodes = append(nodes, node)
		}
	}
	return nodes[:n]
}
