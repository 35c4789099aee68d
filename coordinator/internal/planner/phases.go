package planner

import (
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// phase is where a job that is not over stands. It follows from the store alone.
type phase int

const (
	// forming: the job has no plan yet.
	forming phase = iota
	// running: the generation's workers may run. The job is degraded if a member
	// must leave and no node can take over.
	running
	// stopping: a worker has failed, a supervisor is leaving or a restart was asked for, and the members have yet to be told.
	stopping
	// callingRoll: the members are being asked how they are, so that one
	// generation can deal with all that a fault has taken.
	callingRoll
	// ended: the workers have been stopped and the roll called. The next generation waits for nodes, or for its time.
	ended
	// complete: every rank has exited with status 0.
	complete
)

func phaseOf(head *model.Head, run *model.Run) phase {
	switch {
	case head.Generation == 0:
		return forming
	case !head.Ended && len(run.Done) >= head.WorldSize:
		return complete
	case !head.Ended && run.Stop != nil:
		return stopping
	case head.RollCall != 0:
		return callingRoll
	case head.Ended:
		return ended
	}
	return running
}

// decide applies the function for the job's phase.
func (j *job) decide(o outcome) outcome {
	phase := phaseOf(&j.head, j.run)
	if phase == complete {
		return o.finish(api.Succeeded, "every rank exited with status 0")
	}
	if o = j.watchLaunchers(o); o.head.State.Over() {
		return o
	}
	o.head.StepArrived = o.head.StepArrived || j.stepHasArrived()
	switch phase {
	case forming:
		return j.whenForming(o)
	case stopping:
		return j.whenStopping(o)
	case callingRoll:
		return j.whenCallingRoll(j.examine(o))
	case ended:
		return j.whenEnded(j.examine(o))
	default:
		return j.whenRunning(j.examine(o))
	}
}

func (j *job) whenRunning(o outcome) outcome {
	if cause := j.newFault(o.members); cause != "" {
		return j.openRollCall(o, cause)
	}
	o.head.Absent = o.members.nodeRanks(faulted)
	return o.advance(j.goOn(o))
}

func (j *job) whenStopping(o outcome) outcome {
	o.head.Ended, o.head.Failure = true, j.failure()
	if j.run.Stop.Leaving != nil {
		o.head.Moving = true
	} else if j.run.Stop.Failure == nil {
		o.head.Streak = model.Streak{} // whoever asks for a restart gets a fresh start
	}
	return j.openRollCall(j.examine(o), j.endCause(&o.head))
}

// whenCallingRoll closes the roll call in the same write that says what comes of it.
// While that is in doubt the roll call stays open, and takes in any further fault.
func (j *job) whenCallingRoll(o outcome) outcome {
	if o.timers.rollCall != j.head.RollCall {
		o.timers.rollCall, o.timers.calledAt = j.head.RollCall, j.now
	}
	if awaited := j.awaited(o); len(awaited.nodes) > 0 {
		return o.wait(awaited)
	}
	o.timers.recovery = j.recoveryAfterRollCall(o)
	closed := j.closeRollCall(o)
	if closed.head.State.Over() {
		return closed
	}
	return o.advance(j.goOn(closed))
}

func (j *job) whenEnded(o outcome) outcome {
	if cause := j.newFault(o.members); cause != "" {
		return j.openRollCall(o, cause)
	}
	o.head.Absent, o.head.Failure = o.members.nodeRanks(faulted), j.failure()
	return o.advance(j.renew(o))
}

// goOn lets a job that needs no roll call run on, if it can, and renews it otherwise.
func (j *job) goOn(o outcome) (outcome, error) {
	if o.head.Ended || len(o.members.nodeRanks(evicted)) > 0 {
		return j.renew(o)
	}
	o.head.Cause, o.timers.recovery = "", recovery{}
	o.head.Pinged = o.head.Pinged || !slices.ContainsFunc(o.members, func(m member) bool { return !m.sighting.Worked })
	o = o.become(api.Running, join("; ", size(&o.head), o.members.concerns()))
	if j.yields {
		return o, nil
	}
	if o = j.grow(o); o.plan == nil {
		o.head.Spares = j.spares(&o.head, j.plan)
	}
	return o, nil
}
