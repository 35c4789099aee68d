package planner

import (
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// recovery is when the steps happened that lead from a generation's first fault to the next generation.
type recovery struct {
	// generation is the one that has had the fault. The times mean nothing to any other.
	generation              int64
	fault, noticed, stopped time.Time
}

// recoveryAfterRollCall is for a roll call that has all its answers. Only then is it known
// which fault came first. A further roll call in the same generation counts as planning.
func (j *job) recoveryAfterRollCall(o outcome) recovery {
	if o.timers.recovery.generation == j.head.Generation {
		return o.timers.recovery
	}
	r := recovery{generation: j.head.Generation, fault: o.timers.calledAt, noticed: o.timers.calledAt, stopped: j.now}
	earlier := func(t time.Time) {
		if !t.IsZero() && t.Before(r.fault) {
			r.fault = t
		}
	}
	if j.workerFailed(&j.head) {
		earlier(j.run.Stop.Failure.Time)
	}
	for _, m := range o.members {
		if m.fate == faulted && m.sighting.Worked && m.sighting.Reach != model.Answers {
			earlier(m.sighting.Since)
		}
		if m.fate == faulted && !m.absentSince.IsZero() && m.liveness != gone {
			earlier(m.absentSince.Add(-j.FailureTimeout)) // when it last renewed its lease; one that is gone may have had it revoked
		}
	}
	return r
}

// timing is the leader's part of the timing of a generation that it publishes now.
func (j *job) timing(r recovery) api.Timing {
	if r.generation == 0 || r.generation != j.head.Generation {
		return api.Timing{}
	}
	return api.Timing{Noticing: r.noticed.Sub(r.fault).Seconds(), Stopping: r.stopped.Sub(r.noticed).Seconds(), Planning: j.now.Sub(r.stopped).Seconds()}
}

// completeTiming adds what rank 0's supervisor has measured to the generation's event.
// It leaves the head alone, since a change of that is sent to every launcher.
func (d *draft) completeTiming(j *job) {
	if event, kept := d.state.GenerationEvent(&j.head); kept && j.run != nil {
		if timing := event.Timing.With(j.run.Start); timing != event.Timing {
			event.Timing = timing
			d.Events = append(d.Events, event)
		}
	}
}
