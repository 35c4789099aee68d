package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// rollCallHeadStart is how long members have to answer before they are pinged.
const rollCallHeadStart = 20 * time.Millisecond

// newFault returns the cause for a roll call, or "" if every fault has had one.
func (j *job) newFault(all members) string {
	if j.mayBeOutdated(all) {
		return restored
	}
	return all.troubles(slices.DeleteFunc(all.nodeRanks(faulted), func(i int) bool {
		_, known := slices.BinarySearch(j.head.Absent, i)
		return known
	}))
}

// openRollCall asks every member for its devices' health. A roll call is named by
// the store's revision, which no earlier one can have had.
func (j *job) openRollCall(o outcome, cause string) outcome {
	o.head.RollCall, o.head.Cause, o.head.Reason = j.state.Revision, cause, cause+"; calling the roll"
	o.timers.rollCall, o.timers.calledAt = o.head.RollCall, j.now
	if o.head.Ended && o.head.State == api.Running {
		o.head.State = api.Waiting
	}
	return o.record(api.EventRollCall, "", cause)
}

// awaited lists the members that the open roll call still lacks.
func (j *job) awaited(o outcome) nodeWait {
	wait := nodeWait{what: j.head.Cause + "; the roll call is waiting for", ping: j.now.Sub(o.timers.calledAt) >= rollCallHeadStart}
	for _, m := range o.members {
		if !j.accountedFor(m, o.timers.calledAt) {
			wait.nodes = append(wait.nodes, m.node)
		}
	}
	return wait
}

// accountedFor reports whether a roll call knows how a member is, or can expect to learn no more.
func (j *job) accountedFor(m member, calledAt time.Time) bool {
	switch {
	case m.liveness == gone, m.silence == givenUp, m.drained && !m.liveness.following():
		return true
	case !m.liveness.answering(), m.liveness == restarting:
		return false
	case j.answered(m):
		return m.Alive || m.seenSince(calledAt)
	case m.liveness == detached && !j.fromBackup() && m.seenSince(calledAt):
		return true // it is alive, and cannot hear the question
	}
	return j.now.Sub(calledAt) >= max(model.RollCallLimit, m.Status.AnswersWithin)
}

func (j *job) answered(m member) bool { return m.Status.Answers[j.UID] == j.head.RollCall }

// closeRollCall counts a worker's failure against the job, unless a node's fault explains it.
// A generation may have several roll calls. Failures runs ahead of the generation's
// own Restarts once one of them has counted it.
func (j *job) closeRollCall(o outcome) outcome {
	o = j.confirm(o)
	h := &o.head
	h.RollCall, h.Absent, h.Failure = 0, o.members.nodeRanks(faulted), j.failure()
	if !j.workerFailed(h) || len(h.Absent) > 0 || h.Failures > h.Restarts {
		return o
	}
	if o = j.noteCulprit(o); j.outOfRestarts() {
		return j.clearAlike(o).finish(api.Failed, j.lastFailure(h))
	}
	h.Failures++
	h.Streak = afterCrash(h.Streak)
	if wait := delay(h.Streak); wait > 0 && h.Streak.Began.Add(wait).After(j.now) {
		h.RestartAt = h.Streak.Began.Add(wait)
		return o.record(api.EventJob, "", describeDelay(h.Streak))
	}
	return o
}

// failure returns the worker's failure that has ended the generation, or else the job's last.
// The store keeps the earliest error that has been reported, and a node delivers its
// reports before it answers a roll call. So this is final only when that closes.
func (j *job) failure() *api.Failure {
	if !j.workerFailed(&j.head) {
		if f := j.head.Failure; f != nil && f.Generation == j.head.Generation && j.leaver() != "" {
			return nil // it was the leaver's doing, and only came to light first
		}
		return j.head.Failure
	}
	failure := api.Failure{Exit: j.blame(j.run.Stop.Failure.Exit)}
	failure.Node = model.NodeName(j.seatOf(failure.Rank).Node)
	return &failure
}

func (j *job) seatOf(rank int) *model.Seat { return &j.plan.Seats[j.plan.Holder(rank)] }

// leaver names the node whose supervisor has asked for a planned move, if one has.
func (j *job) leaver() string {
	if stop := j.run.Stop; stop != nil && stop.Leaving != nil {
		return model.NodeName(j.seatOf(*stop.Leaving).Node)
	}
	return ""
}

func (j *job) workerFailed(h *model.Head) bool {
	return j.run.Stop != nil && j.run.Stop.Failure != nil && !endedByRestore(h) && !h.Moving
}

func (j *job) outOfRestarts() bool {
	return j.Spec.MaxRestarts != nil && j.head.Restarts >= *j.Spec.MaxRestarts
}

func (j *job) lastFailure(h *model.Head) string {
	return fmt.Sprintf("%s, and no restart is left (max_restarts is %d)", j.endCause(h), *j.Spec.MaxRestarts)
}

// endCause says why a head's generation has ended, or is "" if it has not or its members' troubles say why.
func (j *job) endCause(h *model.Head) string {
	switch {
	case endedByRestore(h):
		return restored
	case h.Ended && j.leaver() != "":
		return j.leaver() + " was told to stop"
	case !h.Ended, h.Moving:
		return ""
	case j.workerFailed(h):
		return h.Failure.String()
	}
	return "a restart was asked for"
}
