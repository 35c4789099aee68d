package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

const (
	// rollCallLimit is how long a roll call waits for a member that is alive.
	// It is three times what a launcher gives its workers to stop, by default.
	rollCallLimit = 90 * time.Second
	// rollCallHeadStart is how long members have to answer before gossip asks after them.
	rollCallHeadStart = 20 * time.Millisecond
	// restoreGap is how many generations are skipped when a restored backup may have lost some.
	restoreGap = 1000
)

// openRollCall asks every member for its devices' health, so that one
// generation can deal with all that a fault has taken. A roll call is named by
// the store's revision, which no earlier one can have had.
func (j *jobStep) openRollCall(cause string) {
	j.head.RollCall, j.head.Cause, j.head.Reason = j.state.Revision, cause, cause+"; calling the roll"
	j.rollCall, j.calledAt = j.head.RollCall, j.now
	if j.head.Ended && j.head.State == api.Running {
		j.head.State = api.Waiting
	}
	j.record(api.EventRollCall, "", cause)
}

// awaitRollCall reports whether the open roll call still lacks someone, and then says whom.
func (j *jobStep) awaitRollCall(members []member) bool {
	if j.rollCall != j.head.RollCall {
		j.rollCall, j.calledAt = j.head.RollCall, j.now
	}
	var awaited []string
	for _, m := range members {
		if j.accountedFor(m) {
			continue
		}
		awaited = append(awaited, m.offer.Name)
		if !j.until(j.calledAt.Add(rollCallHeadStart)) {
			j.ask(m.node)
		}
	}
	if len(awaited) > 0 {
		j.head.Reason = fmt.Sprintf("%s; the roll call is waiting for %s", j.head.Cause, hostlist.Brief(awaited))
	}
	return len(awaited) > 0
}

func (j *jobStep) accountedFor(m member) bool {
	switch {
	case m.lost(), m.drained && m.standing != present:
		return true
	case m.standing == asking, m.standing == silent, m.standing == restarting, m.standing == doubted:
		return false
	case j.answered(m):
		return m.Alive || m.seenSince(j.calledAt)
	case m.standing == detached && !j.unconfirmed() && m.seenSince(j.calledAt):
		return true
	}
	return !j.until(j.calledAt.Add(rollCallLimit))
}

func (j *jobStep) answered(m member) bool { return m.Status.Answers[j.job.UID] == j.head.RollCall }

// unconfirmed reports whether the head comes from a restored backup, and may be out of date.
func (j *jobStep) unconfirmed() bool { return j.head.Cluster != j.state.Cluster }

// latestSeen is the highest generation of the job that any member has had.
func (j *jobStep) latestSeen(members []member) int64 {
	latest := max(j.head.Generation, j.head.Floor)
	for _, m := range members {
		latest = max(latest, m.Status.Ahead[j.job.UID])
	}
	return latest
}

// confirm settles, at the end of a roll call, whether a restored head is the
// latest. Unless every member vouches for it, its generation is ended and the
// next is numbered beyond any that can have been lost.
func (j *jobStep) confirm(members []member) {
	latest := j.latestSeen(members)
	doubtful := latest > max(j.head.Generation, j.head.Floor)
	for _, m := range members {
		vouches := j.answered(m) && m.tenure != faulted && !slices.Contains(m.Status.Ended, j.job.UID)
		doubtful = doubtful || j.unconfirmed() && !vouches
	}
	if doubtful {
		j.head.Ended, j.head.Floor = true, latest+restoreGap
	}
	j.head.Cluster = j.state.Cluster
}

// markUndecided keeps a silent member from going on record as lost before the
// others have answered: what gossip last heard of them may be older than a partition.
func (j *jobStep) markUndecided() {
	if j.current != nil && (j.postponed || j.head.RollCall != 0) {
		for _, seat := range j.current.Seats {
			j.byID[seat.Node].undecided = true
		}
	}
}
