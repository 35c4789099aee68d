package progress

import (
	"slices"

	"github.com/rankcoord/rankcoord/internal/model"
)

// graph says who waits for whom. Ranks point to the one wait that each is in, and waits to the ranks that they
// lack. A collective of n ranks thus costs n edges, where edges between ranks would cost n².
type graph struct {
	*World
	waits []*wait
	// waitOf is by rank, and nil for one that is in no operation.
	waitOf []*wait
}

// wait is one operation, with the ranks that are in it.
type wait struct {
	// group and sequence identify a collective. group is nil for any other operation.
	group    *group
	sequence int64
	// ranks and missing ascend.
	ranks, missing []int
	// calls counts the ranks by what they have called.
	calls map[call]int
	// anyone is set if there is no telling whom the ranks wait for.
	anyone bool
}

// call is what the members of a collective must agree on.
type call struct{ name, shape string }

func callOf(op *model.Operation) call { return call{op.Name, op.Shape} }

const joining = "init_process_group"

func newGraph(world *World) *graph {
	g := &graph{World: world, waitOf: make([]*wait, len(world.ranks))}
	type key struct {
		group    *group
		sequence int64
		name     string
		peer     int
	}
	byKey := map[key]*wait{}
	for r := range g.ranks {
		op := g.ranks[r].Operation
		if op == nil {
			continue
		}
		k := key{name: op.Name, peer: -1}
		if op.Sequence > 0 {
			k = key{group: g.ranks[r].groups[op.Group], sequence: op.Sequence}
		} else if op.Peer != nil {
			k.peer = *op.Peer
		}
		w := byKey[k]
		if w == nil {
			w = &wait{group: k.group, sequence: k.sequence, calls: map[call]int{}}
			byKey[k], g.waits = w, append(g.waits, w)
		}
		w.ranks, g.waitOf[r] = append(w.ranks, r), w
		w.calls[callOf(op)]++
	}
	for _, w := range g.waits {
		g.findMissing(w)
	}
	return g
}

func (g *graph) findMissing(w *wait) {
	switch op := g.ranks[w.ranks[0]].Operation; {
	case w.group != nil:
		for _, member := range w.group.members {
			if g.waitOf[member] != w && !g.ranks[member].finished(w.group, w.sequence) {
				w.missing = append(w.missing, member)
			}
		}
	case op.Peer != nil:
		// A send and the receive that it is meant for lack nobody.
		theirs := g.ranks[*op.Peer].Operation
		if theirs == nil || theirs.Peer == nil || theirs.Name == op.Name || !slices.Equal(w.ranks, []int{*theirs.Peer}) {
			w.missing = []int{*op.Peer}
		}
	case op.Name == joining:
		for r := range g.ranks {
			// A rank may stop, or keep the GIL, half way through.
			if stage := g.ranks[r].Stage; g.waitOf[r] != w && (stage <= model.Joining || stage == model.Left) {
				w.missing = append(w.missing, r)
			}
		}
	default:
		w.anyone = true
	}
}

// mutual looks for two waits that each lack ranks of the other, which is the usual deadlock, and
// lists the ranks that the two lack. If one lacks fewer, it lists only those: they have left the rest.
func (g *graph) mutual() (ranks []int) {
	lacked := map[[2]*wait][]int{}
	for _, w := range g.waits {
		for _, r := range w.missing {
			pair := [2]*wait{w, g.waitOf[r]}
			lacked[pair] = append(lacked[pair], r)
		}
	}
	for pair, those := range lacked {
		if len(those) <= len(lacked[[2]*wait{pair[1], pair[0]}]) {
			ranks = append(ranks, those...)
		}
	}
	return sorted(ranks)
}

// cycles lists the ranks that are waited for on a cycle of waits, by Tarjan's algorithm.
func (g *graph) cycles() (ranks []int) {
	type mark struct {
		index, low int
		// component is that of the first of its waits to be visited, once it is known.
		component *wait
	}
	marks := make(map[*wait]*mark, len(g.waits))
	var stack []*wait
	var visit func(w *wait) *mark
	visit = func(w *wait) *mark {
		if m := marks[w]; m != nil {
			return m
		}
		m, depth := &mark{index: len(marks), low: len(marks)}, len(stack)
		marks[w], stack = m, append(stack, w)
		for _, r := range w.missing {
			if next := g.waitOf[r]; next != nil {
				if n := visit(next); n.component == nil {
					m.low = min(m.low, n.low)
				}
			}
		}
		if m.low == m.index {
			for _, member := range stack[depth:] {
				marks[member].component = w
			}
			stack = stack[:depth]
		}
		return m
	}
	for _, w := range g.waits {
		component := visit(w).component
		for _, r := range w.missing {
			if next := g.waitOf[r]; next != nil && marks[next].component == component {
				ranks = append(ranks, r)
			}
		}
	}
	return sorted(ranks)
}

// outward lists the waits by their distance from some ranks, and last those that do not lead to them.
func (g *graph) outward(from []int) []*wait {
	lacking := make([][]*wait, len(g.ranks))
	for _, w := range g.waits {
		for _, r := range w.missing {
			lacking[r] = append(lacking[r], w)
		}
	}
	listed, order := make(map[*wait]bool, len(g.waits)), make([]*wait, 0, len(g.waits))
	list := func(waits ...*wait) {
		for _, w := range waits {
			if w != nil && !listed[w] {
				listed[w], order = true, append(order, w)
			}
		}
	}
	for _, r := range from {
		list(lacking[r]...)
	}
	for _, r := range from {
		list(g.waitOf[r])
	}
	for i := 0; i < len(order); i++ {
		for _, r := range order[i].ranks {
			list(lacking[r]...)
		}
	}
	list(g.waits...)
	return order
}
