package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// renew publishes the job's next generation, without the members that must leave,
// or else says why there is none. Its error says what must be known first.
func (j *job) renew(o outcome) (outcome, error) {
	troubles := o.members.troubles(o.members.nodeRanks(evicted))
	cause := join("; ", j.endCause(&o.head), troubles)
	if j.now.Before(o.head.RestartAt) {
		o.head.State, o.head.Reason = api.Waiting, cause+"; "+describeDelay(o.head.Streak)
		return o, nil
	}
	streak := afterLoss(o.head.Streak, o.members.nodeRanks(faulted))
	if streak.Relapses >= mostRelapses {
		return o.finish(api.Failed, cause+"; "+describeRelapses(streak)), nil
	}

	seats, how, err := j.reseat(o)
	if _, hopeless := errors.AsType[noSuccessor](err); hopeless {
		// The loss has cost no restart. But a job with none left is not kept waiting for a node.
		if j.workerFailed(&o.head) && j.outOfRestarts() {
			return o.finish(api.Failed, join("; ", troubles, j.lastFailure(&o.head))), nil
		}
		if j.stepIsSpent(o) {
			return o.finish(api.Failed, cause+"; its Slurm step has no other node that can take over"), nil
		}
		o.head.Spares = j.spares(&o.head, j.plan)
		return o.become(api.Degraded, cause+"; "+err.Error()), nil
	}
	if err == nil {
		err = cmp.Or(j.checkHeard(o), j.checkAlive(seats, o.timers.calledAt))
	}
	// The stored head is what the members have been told. A restore may have ended the generation in this very step.
	if err == nil && !j.head.Ended && movesLiveRanks(o.members, seats) {
		o.head.Ended, o.head.Moving = true, true
		return j.openRollCall(o, cause), nil
	}
	if err == nil {
		o.head.Streak, o.head.Blame = streak, j.blameAfter(o, seats)
		o, err = j.publish(o, j.head.Kind, seats, join("; ", cause, how))
	}
	if err != nil {
		return o, fmt.Errorf("%s; %w", cause, err)
	}
	return o, nil
}

// movesLiveRanks reports whether some seats would give another node the ranks of
// workers that are running, and whose supervisor can say when they are gone.
//
// Those workers have a grace in which to save, and their successors must not start
// during it. So the generation is ended first: a node answers the roll call of an
// ended generation only once its workers are gone.
func movesLiveRanks(all members, seats []model.Seat) bool {
	if !slices.ContainsFunc(all, func(m member) bool { return m.Status.Supervised }) {
		return false
	}
	firsts, next := make(map[string]int, len(seats)), 0
	for _, seat := range seats {
		firsts[seat.Node], next = next, next+seat.Ranks
	}
	return slices.ContainsFunc(all, func(m member) bool {
		first, stays := firsts[m.ID]
		return m.liveness.following() && m.Status.Supervised && !m.finished && (!stays || first != m.seat.First)
	})
}

// checkHeard keeps hosts that hear little of their job from starting its next generation. They are
// mostly spares, so a partition may well leave most of the job on its other side, where the workers
// go on. Only a user's word shows that they do not: a restart, or a drain of the silent nodes.
func (j *job) checkHeard(o outcome) error {
	asked := j.run.Stop != nil && j.run.Stop.Failure == nil && j.run.Stop.Leaving == nil
	if !j.Hosted || asked || !o.timers.inGrace(j.now) {
		return nil
	}
	wait := nodeWait{what: "most of the job may still be running out of reach; waiting for word, or a drain, of"}
	for _, m := range o.members {
		// As the network heals, gossip is back before the lease is, and so before the node has heard of the end.
		if (m.silence == givenUp || m.liveness == detached) && !m.drained {
			wait.nodes = append(wait.nodes, m.node)
		}
	}
	if len(wait.nodes) > 0 {
		return wait
	}
	return nil
}

// checkAlive waits for the nodes of a proposed plan that may have just died. A spare
// that went with its rack still holds its lease, so it must have answered a ping
// since the roll call. Otherwise one fault would cost two generations.
func (j *job) checkAlive(seats []model.Seat, calledAt time.Time) error {
	wait := nodeWait{what: "waiting for word of", ping: true}
	for _, seat := range seats {
		n := j.node(seat.Node)
		if _, survivor := j.plan.NodeRank(n.ID); !n.liveness.answering() || !survivor && !n.seenSince(calledAt) {
			wait.nodes = append(wait.nodes, n)
		}
	}
	if len(wait.nodes) > 0 {
		return wait
	}
	return nil
}

// grow adds newcomers to an elastic job in one batch.
// It does not disturb a job that is finishing, or that has a member in any doubt.
func (j *job) grow(o outcome) outcome {
	_, most := j.Spec.Size()
	unsettled := func(m member) bool { return m.liveness != present || m.fate != stays }
	if len(o.members) >= most || len(j.run.Done) > 0 || slices.ContainsFunc(o.members, unsettled) {
		return o
	}
	var seats []model.Seat
	var err error
	d := j.demand(&o.head, j.head.Kind, j.plan)
	if free := fit(d.candidates(j.outsiders(j.plan), nil)); len(free) > 0 {
		seats, err = j.find(d, slot{goal: toGrow}, seating{seats: j.carriedOver(o.members), free: free})
	}
	if !searching(err) && len(seats) <= len(o.members) {
		o.timers.lastCall = time.Time{}
		return o
	}
	if err == nil {
		if o.timers.lastCall = j.lastCall(len(seats)); j.now.Before(o.timers.lastCall) {
			o.head.Reason += "; about to grow by " + hostlist.Brief(names(seats[len(o.members):]))
			return o
		}
		o, err = j.publish(o, j.head.Kind, seats, "grown from "+count(len(o.members), "node"))
	}
	if err != nil {
		return o.wait(fmt.Errorf("%s; to grow, %w", o.head.Reason, err))
	}
	return o
}
