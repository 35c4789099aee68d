package planner

import (
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/progress"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// showProgress copies into the head what the leader has found of the running
// generation's ranks, and records what is news. It changes nothing else of the job.
func (j *job) showProgress(o outcome) outcome {
	h := &o.head
	// In a planned move a launcher leaves once its own workers have saved, which must not hurry the others'.
	if (h.Ended || o.plan != nil) && j.head.Generation > 0 && !j.head.Moving && len(o.members.nodeRanks(faulted)) > 0 {
		h.Faulted = j.head.Generation
	}
	switch {
	case h.Ended || h.State.Over() || o.plan != nil:
		h.Stall, h.Slow = nil, nil
		return o
	case j.finding.Generation != h.Generation:
		return o
	}
	was, stall := alarming(h.Stall), alarming(j.finding.Stall)
	wasSlow, slow := slowRanks(h.Slow), slowRanks(j.finding.Slow)
	h.Stall, h.Slow = j.finding.Stall, j.finding.Slow
	switch {
	case stall != nil && !stall.Same(was):
		var nodes []string
		for _, c := range stall.Culprits {
			nodes = append(nodes, c.Node)
		}
		o = o.record(api.EventStall, hostlist.Brief(slices.Compact(nodes)), stall.Summary)
	case was != nil && j.finding.Stall == nil:
		o = o.record(api.EventStall, "", "the ranks advance again")
	}
	switch {
	case slices.Equal(slow, wasSlow):
		return o
	case len(slow) == 0:
		return o.record(api.EventSlow, "", "every rank keeps up again")
	}
	return o.record(api.EventSlow, "", strings.Join(mapped(j.finding.Slow, api.SlowRank.String), "; "))
}

// alarming returns nil for a stall whose culprit is only busy.
func alarming(stall *api.Stall) *api.Stall {
	if stall == nil || stall.Verdict == api.VerdictWorking {
		return nil
	}
	return stall
}

func slowRanks(slow []api.SlowRank) []int {
	return slices.Sorted(slices.Values(mapped(slow, func(s api.SlowRank) int { return s.Rank })))
}

// blame returns the failure that a worker's exit stands for.
func (j *job) blame(exit api.Exit) api.Exit {
	if f := j.head.Failure; f != nil && f.Hang != "" && f.Generation == exit.Generation && f.Time.Equal(exit.Time) {
		return f.Exit // an earlier leader may have known more
	}
	if j.finding.Generation != exit.Generation {
		return exit
	}
	return progress.Blame(exit, j.finding.Recent)
}
