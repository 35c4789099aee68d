package planner

import (
	"fmt"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

const restored = "the store has been restored from a backup"

// maintain looks after a job that has formed.
func (j *jobStep) maintain() {
	if j.run.Stop != nil && !j.head.Ended {
		j.head.Ended = true
		if j.noteFailure(); j.run.Stop.Failure == nil {
			j.head.Streak = model.Streak{} // whoever asks for a restart gets a fresh start
		}
		j.openRollCall(j.endCause())
		j.members() // silence counts from now on
		return
	}
	members := j.members()
	if j.head.RollCall == 0 {
		if cause := j.newFault(members); cause != "" {
			j.openRollCall(cause)
			return
		}
	} else if j.awaitRollCall(members) {
		return
	}

	if j.head.Ended {
		j.noteFailure() // an earlier error may have been reported since
	}
	before := j.head
	if j.head.RollCall != 0 && j.closeRollCall(members) {
		return
	}
	if j.head.Ended != before.Ended {
		members = j.members()
	}
	if vacant := seatsOf(members, evicted); len(vacant) > 0 || j.head.Ended {
		if waitingFor := j.renew(members, vacant); waitingFor != "" {
			j.head, j.head.Reason = before, waitingFor
		}
		return
	}
	j.head.Cause, j.head.Absent = "", nil
	j.head.Pinged = j.head.Pinged || !slices.ContainsFunc(members, func(m member) bool { return !m.sighting.Worked })
	j.become(api.Running, join("; ", running(&j.head), j.concerns(members)))
	if !j.grow(members) {
		j.holdSpares()
	}
}

func (j *jobStep) noteFailure() {
	if j.workerFailed() {
		failure := *j.run.Stop.Failure
		failure.Node = model.NodeName(j.current.Seats[j.current.Holder(failure.Rank)].Node)
		j.head.Failure = &failure
	}
}

// newFault returns the cause for a roll call, or "" if none is needed.
func (j *jobStep) newFault(members []member) string {
	if j.unconfirmed() || j.latestSeen(members) > max(j.head.Generation, j.head.Floor) {
		return restored
	}
	// A member that has recovered is no longer accounted for.
	faults := seatsOf(members, faulted)
	fresh := slices.DeleteFunc(slices.Clone(faults), func(i int) bool {
		_, known := slices.BinarySearch(j.head.Absent, i)
		return known
	})
	if len(fresh) == 0 {
		j.head.Absent = faults
	}
	return troubles(members, fresh)
}

// closeRollCall charges a worker's failure to the job, unless a node's fault
// explains it. It reports whether that has ended the job.
func (j *jobStep) closeRollCall(members []member) (failed bool) {
	j.confirm(members)
	charged := j.head.Failures > j.head.Restarts
	j.head.RollCall, j.head.Absent = 0, seatsOf(members, faulted)
	if !j.workerFailed() || len(j.head.Absent) > 0 || charged {
		return false
	}
	if j.outOfRestarts() {
		j.finish(api.Failed, j.lastFailure())
		return true
	}
	j.head.Failures++
	if j.head.Streak = afterCrash(j.head.Streak); delay(j.head.Streak) > 0 {
		j.head.RestartAt = j.now.UTC().Add(delay(j.head.Streak))
		j.record(api.EventJob, "", describeDelay(j.head.Streak))
	}
	return false
}

func (j *jobStep) workerFailed() bool {
	return j.run.Stop != nil && j.run.Stop.Failure != nil && j.head.Floor == 0
}

func (j *jobStep) outOfRestarts() bool {
	return j.spec.MaxRestarts != nil && j.head.Restarts >= *j.spec.MaxRestarts
}

func (j *jobStep) lastFailure() string {
	return fmt.Sprintf("%s, and no restart is left (max_restarts is %d)", j.endCause(), *j.spec.MaxRestarts)
}

// renew publishes the job's next generation without the vacant seats' nodes, or
// else leaves the job degraded. If something about to be known may change which,
// it does neither, and says what it is waiting for.
func (j *jobStep) renew(members []member, vacant []int) (waitingFor string) {
	cause := troubles(members, vacant)
	if j.head.Ended {
		cause = join("; ", j.endCause(), cause)
	}
	if j.until(j.head.RestartAt) {
		j.head.State, j.head.Reason = api.Waiting, cause+"; "+describeDelay(j.head.Streak)
		return ""
	}
	streak := afterLoss(j.head.Streak, seatsOf(members, faulted))
	if streak.Relapses >= mostRelapses {
		j.finish(api.Failed, fmt.Sprintf("%s; the same ranks have lost their node %d times with no generation lasting a minute, so their workers may be what takes it down", cause, mostRelapses+1))
		return ""
	}
	candidates := j.candidates(j.selected())
	seats, how := j.reseat(members, vacant, candidates)
	switch {
	case seats == nil && j.workerFailed() && j.outOfRestarts():
		j.finish(api.Failed, join("; ", troubles(members, vacant), j.lastFailure()))
		return ""
	case seats == nil:
		var unfit complaints
		for _, i := range vacant {
			if m := members[i]; j.state.Offers[m.seat.Offer].Life() != m.offer.Life() {
				unfit.addUnfit([]candidate{j.weigh(m.node, nil)})
			}
		}
		unfit.addUnfit(candidates)
		j.become(api.Degraded, join(": ", cause+"; no node can take over", unfit.String()))
		j.holdSpares()
		return ""
	}
	if unsure := j.unsure(seats); len(unsure) > 0 {
		return cause + "; waiting for word of " + hostlist.Brief(unsure)
	}
	j.head.Streak = streak
	if err := j.publish(seats, join("; ", cause, how)); err != nil {
		return cause + "; " + err.Error()
	}
	return ""
}

// endCause says why the generation has ended.
func (j *jobStep) endCause() string {
	switch {
	case j.head.Floor != 0:
		return restored
	case j.workerFailed():
		return j.head.Failure.String()
	}
	return "a restart was asked for"
}

// unsure names the nodes of a proposed plan that may have just died, and asks after them.
func (j *jobStep) unsure(seats []model.Seat) (names []string) {
	for _, seat := range seats {
		n := j.byID[seat.Node]
		_, survivor := j.current.NodeRank(n.ID)
		if !n.standing.answering() || !survivor && !n.seenSince(j.calledAt) {
			j.ask(n)
			names = append(names, n.offer.Name)
		}
	}
	return names
}

// concerns names the members of a running job that are not ready.
func (j *jobStep) concerns(members []member) string {
	var all complaints
	for _, m := range members {
		switch {
		case m.standing == silent && !m.lost() && m.tenure != frail:
			all.add(m.offer.Name, "is out of contact")
		case m.standing == detached, m.standing == restarting:
			all.add(m.offer.Name, "is detached ("+m.reason+")")
		case m.tenure == frail:
			all.add(m.offer.Name, m.trouble)
		}
	}
	return all.String()
}
