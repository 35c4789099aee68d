package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// A stall is sent to every node with the job's status, so these bound its size.
const (
	mostCulprits = 8
	mostWaits    = 16
	mostRanges   = 200 // bytes
)

func (g *graph) describe(verdict api.Verdict, culprits []int) api.Stall {
	stall := api.Stall{Verdict: verdict, Ranks: ranges(culprits), Culprits: []api.Culprit{}}
	for _, number := range culprits[:min(len(culprits), mostCulprits)] {
		r := &g.ranks[number]
		stall.Culprits = append(stall.Culprits, api.Culprit{Rank: number, Node: r.node, PID: r.PID, Doing: g.doing(r), Stack: r.Stack})
	}
	waits := g.outward(culprits)
	for _, w := range waits[:min(len(waits), mostWaits)] {
		stall.Waits = append(stall.Waits, g.describeWait(w, culprits))
	}
	stall.MoreWaits = len(waits) - len(stall.Waits)
	stall.Summary = summarize(stall, len(culprits))
	return stall
}

func (g *graph) doing(r *rank) string {
	op := r.Operation
	if r.Activity != model.Blocked || op == nil {
		return r.Doing
	}
	doing := "is in " + op.Name
	if op.Shape != "" {
		doing += " of " + op.Shape
	}
	if op.Sequence > 0 {
		doing += " in group " + g.kind(r.groups[op.Group])
	}
	if op.Peer != nil {
		doing += fmt.Sprintf(" with rank %d", *op.Peer)
	}
	return doing
}

// describeWait shows one side of a mismatch, the innocent if there is one, as waiting for
// the other, and ranks whose peers are unknown as waiting for the culprits.
func (g *graph) describeWait(w *wait, culprits []int) api.Wait {
	ranks, missing := w.ranks, w.missing
	if len(w.calls) > 1 {
		innocent := slices.IndexFunc(ranks, func(r int) bool { _, is := slices.BinarySearch(culprits, r); return !is })
		shown := callOf(g.ranks[ranks[max(innocent, 0)]].Operation)
		ranks, missing = nil, slices.Clone(missing)
		for _, r := range w.ranks {
			if callOf(g.ranks[r].Operation) == shown {
				ranks = append(ranks, r)
			} else {
				missing = append(missing, r)
			}
		}
		missing = sorted(missing)
	}
	if w.anyone && len(culprits) > 0 && g.waitOf[culprits[0]] != w {
		missing = culprits
	}
	described := api.Wait{Ranks: ranges(ranks), For: ranges(missing), Operation: g.ranks[ranks[0]].Operation.Name}
	if w.group != nil {
		described.Group, described.Members = g.kind(w.group), ranges(w.group.members)
	}
	return described
}

// headlines says each verdict. %s stands for "rank 2" or "ranks 2-3".
var headlines = map[api.Verdict]string{
	api.VerdictWorking:  "%s working",
	api.VerdictStalled:  "%s stalled",
	api.VerdictStopped:  "%s stopped",
	api.VerdictAbsent:   "%s absent from init_process_group",
	api.VerdictMismatch: "%s in a mismatched collective",
	api.VerdictDeadlock: "%s in a deadlock",
	api.VerdictNetwork:  "%s in an operation that all have entered, and that waits for the network or a device",
}

// summarize gives "rank 2 is stalled: on gpu02, pid 4117, at train.py:16 in load; ranks 0-1,3 wait for 2 in all_reduce of group dp".
func summarize(stall api.Stall, culprits int) string {
	if culprits == 0 {
		return "no rank advances"
	}
	first, subject, where := stall.Culprits[0], "rank "+stall.Ranks+" is", ""
	if culprits > 1 {
		subject, where = "ranks "+stall.Ranks+" are", fmt.Sprintf("rank %d ", stall.Culprits[0].Rank)
	}
	where += "on " + first.Node
	if first.PID != 0 {
		where += fmt.Sprintf(", pid %d", first.PID)
	}
	if first.Doing != "" && first.Doing != "is stopped" {
		where += ", " + first.Doing
	}
	if line := ownLine(first.Stack); line != "" {
		where += ", at " + line
	}
	summary := fmt.Sprintf(headlines[stall.Verdict], subject) + ": " + where
	if len(stall.Waits) > 0 {
		summary += "; " + stall.Waits[0].String()
	}
	return summary
}

// ownLine returns the innermost frame that is the script's own, and not a library's.
func ownLine(stack []string) string {
	for _, frame := range stack {
		if !strings.HasPrefix(frame, "site-packages/") && !strings.HasPrefix(frame, "lib/python") && !strings.HasPrefix(frame, "<frozen ") {
			return frame
		}
	}
	return cmp.Or(stack...)
}

func ranges(ranks []int) string {
	text := hostlist.Ranges(ranks)
	if len(text) <= mostRanges {
		return text
	}
	return fmt.Sprintf("%s,… (%d in all)", text[:strings.LastIndexByte(text[:mostRanges], ',')], len(ranks))
}
