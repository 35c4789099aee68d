package progress

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// Under auto a pause may last autoFactor times as long as the longest before it, and at least:
	autoFactor = 3
	// autoStill if its culprit does nothing,
	autoStill = time.Minute
	// autoStart before the first collective, when ranks download, and communicators are built,
	autoStart = 10 * time.Minute
	// and autoWorking if its culprit is busy, which may be the job's first save.
	autoWorking = 30 * time.Minute

	// statusHung is what timeout(1) exits with.
	statusHung = 124
)

// limit returns how long a pause may last, or 0 if there is no limit. Where supervisors differ, the shortest holds.
func (t *Tracker) limit(verdict api.Verdict, p pause) (limit time.Duration) {
	for _, timeout := range p.timeouts {
		each := timeout.Fixed()
		if timeout == api.AutoHangTimeout {
			each = t.world.learntLimit(verdict, p.longest)
		}
		if each > 0 && (limit == 0 || each < limit) {
			limit = each
		}
	}
	return limit
}

func (w *World) learntLimit(verdict api.Verdict, longest time.Duration) time.Duration {
	least := autoStill
	switch {
	case slices.ContainsFunc(w.ranks, func(r rank) bool { return r.Activity == model.Debugging }):
		return 0
	case verdict == api.VerdictWorking:
		least = autoWorking
	case slices.ContainsFunc(w.ranks, func(r rank) bool { return r.Stage < model.Communicating }):
		least = autoStart
	}
	return max(least, autoFactor*longest)
}

// hang returns the failure of a generation that has passed its limit.
func (t *Tracker) hang(stall api.Stall, limit time.Duration) *api.Exit {
	// A rank that has exited cannot fail, so one that waits for it does.
	rank := slices.IndexFunc(t.world.ranks, func(r rank) bool { return r.Activity != model.Exited })
	if len(stall.Culprits) > 0 && t.world.ranks[stall.Culprits[0].Rank].Activity != model.Exited {
		rank = stall.Culprits[0].Rank
	}
	return &api.Exit{
		Generation: t.finding.Generation, Rank: rank, Status: statusHung, Time: stall.Since, Output: stacks(stall),
		Hang: fmt.Sprintf("no rank advanced for %v (the hang timeout): %s", limit.Round(time.Second), stall.Summary),
	}
}

// timedOut matches the errors with which gloo, NCCL and the store give up waiting, and not a download's or a data loader's.
var timedOut = regexp.MustCompile(`(?i)timed out waiting \d+ms for|collective operation timeout|failed to pass monitoredBarrier|` +
	`wait timeout after \d+ms|client socket has timed out|DistStoreError.*time`)

// Blame returns the failure that a worker's exit stands for. One that timed out while it waited
// for the culprit of a stall, which may be nil, is only the victim.
func Blame(exit api.Exit, stall *api.Stall) api.Exit {
	if stall == nil || len(stall.Culprits) == 0 || len(stall.Waits) == 0 || exit.Hang != "" || !timedOut.MatchString(exit.Output) {
		return exit
	}
	exit.Hang = fmt.Sprintf("rank %d gave up waiting: %s", exit.Rank, stall.Summary)
	exit.Rank, exit.Output = stall.Culprits[0].Rank, strings.TrimRight(exit.Output, "\n")+"\n\n"+stacks(*stall)
	return exit
}

// stacks words the first culprit's stack as Python would, so that its last line is where the rank is.
func stacks(stall api.Stall) string {
	if len(stall.Culprits) == 0 || len(stall.Culprits[0].Stack) == 0 {
		return ""
	}
	c := stall.Culprits[0]
	text := fmt.Sprintf("Stack of rank %d on %s (most recent call last):", c.Rank, c.Node)
	for _, frame := range slices.Backward(c.Stack) {
		text += "\n  " + frame
	}
	return text
}
