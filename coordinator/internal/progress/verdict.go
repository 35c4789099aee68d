// Package progress judges, from what a job's nodes report of their ranks, who
// holds the job up: the culprits of a stall (verdict.go), and the ranks that are
// slow (slow.go). A Tracker decides when that is worth showing, and when a
// generation has hung for too long.
//
// It reads no clock and does no I/O.
package progress

import (
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Judge explains why none of the ranks of a world advances. It leaves Since to the caller.
//
// The culprits are the ranks that are waited for and wait for nobody, however
// many groups lie between them and the rest. Only if there are none is it a
// matter of ranks that wait for each other, and failing that of the network.
func Judge(w *World) api.Stall {
	g := newGraph(w)
	verdict, culprits := g.blame()
	return g.describe(verdict, culprits)
}

func (g *graph) blame() (api.Verdict, []int) {
	if odd := g.mismatched(); len(odd) > 0 {
		return api.VerdictMismatch, g.strayed(odd)
	}
	if len(g.waits) == 0 {
		return g.weigh(g.idlers())
	}
	if free := g.awaited(func(r *rank) bool { return r.Operation == nil }); len(free) > 0 {
		return g.weigh(free)
	}
	// A rank may have begun a collective and gone on to something else.
	if free := g.awaited(func(r *rank) bool { return r.Activity != model.Blocked }); len(free) > 0 {
		return g.weigh(free)
	}
	if odd := g.mutual(); len(odd) > 0 {
		return api.VerdictDeadlock, g.strayed(odd)
	}
	if cycle := g.cycles(); len(cycle) > 0 {
		return api.VerdictDeadlock, cycle
	}
	var entered, unknown []int
	for _, w := range g.waits {
		// Ranks that are all in one call, such as new_group, have entered it though no counter says so.
		if name := g.ranks[w.ranks[0]].Operation.Name; w.anyone && (len(g.waits) > 1 || slices.Contains(oneSided, name)) {
			unknown = append(unknown, w.ranks...)
		} else if len(w.missing) == 0 {
			entered = append(entered, w.ranks...)
		}
	}
	if len(entered) > 0 {
		return api.VerdictNetwork, sorted(entered)
	}
	return api.VerdictDeadlock, sorted(unknown) // they wait for somebody, and everybody waits
}

// strayed narrows some ranks that disagree to those that have left the order of their earlier steps, if any have.
// It settles what no majority can, as in a group of two.
func (g *graph) strayed(ranks []int) []int {
	if those := slices.DeleteFunc(slices.Clone(ranks), func(r int) bool { return !g.ranks[r].Operation.Unusual }); len(those) > 0 {
		return those
	}
	return ranks
}

// oneSided lists the calls that another rank must answer with a different one.
var oneSided = []string{"send", "recv", "Work.wait"}

// awaited lists the ranks of some kind that are waited for.
func (g *graph) awaited(kind func(*rank) bool) (ranks []int) {
	named, anyone := make([]bool, len(g.ranks)), false
	for _, w := range g.waits {
		anyone = anyone || w.anyone
		for _, r := range w.missing {
			named[r] = true
		}
	}
	for r := range g.ranks {
		if named[r] && kind(&g.ranks[r]) {
			ranks = append(ranks, r)
		}
	}
	if len(ranks) > 0 || !anyone {
		return ranks
	}
	return slices.DeleteFunc(g.idlers(), func(r int) bool { return !kind(&g.ranks[r]) })
}

// idlers lists the ranks that have not exited, and wait for nobody.
func (g *graph) idlers() (ranks []int) {
	for r := range g.ranks {
		if a := g.ranks[r].Activity; a != model.Blocked && a != model.Exited {
			ranks = append(ranks, r)
		}
	}
	return ranks
}

// weigh gives the verdict on ranks that wait for nobody. A stopped one is to blame whatever the others do.
// While any is busy, those that are still may be waiting for it in some way of their own, such as for a file.
func (g *graph) weigh(ranks []int) (api.Verdict, []int) {
	those := func(is func(*rank) bool) []int {
		return slices.DeleteFunc(slices.Clone(ranks), func(r int) bool { return !is(&g.ranks[r]) })
	}
	if stopped := those(func(r *rank) bool { return r.Activity == model.Stopped }); len(stopped) > 0 {
		return api.VerdictStopped, stopped
	}
	if busy := those(func(r *rank) bool { return r.Activity == model.Busy || r.Activity == model.Debugging }); len(busy) > 0 {
		return api.VerdictWorking, busy
	}
	if absent := those(func(r *rank) bool { return r.Stage == model.Unjoined }); len(absent) > 0 {
		return api.VerdictAbsent, absent
	}
	return api.VerdictStalled, ranks
}

// mismatched lists the ranks that have entered another collective than most of
// their group has under the same number. Where there is no majority, it lists all.
func (g *graph) mismatched() (odd []int) {
	for _, w := range g.waits {
		if w.group == nil || len(w.calls) < 2 {
			continue
		}
		for _, r := range w.ranks {
			if 2*w.calls[callOf(g.ranks[r].Operation)] <= len(w.ranks) {
				odd = append(odd, r)
			}
		}
	}
	return sorted(odd)
}

func sorted(ranks []int) []int {
	slices.Sort(ranks)
	return slices.Compact(ranks)
}
