package planner

import (
	"reflect"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// reasonInterval spaces the writes that only reword a job's reason.
const reasonInterval = 250 * time.Millisecond

// jobMemory is what a planner keeps of a job between steps.
type jobMemory struct {
	selector device.Selector
	names    hostlist.List
	terms    *model.Terms // nil if they are too large for a share

	lastCall    time.Time // when the wait for more nodes ends
	rollCall    int64     // the latest roll call seen,
	calledAt    time.Time // and when
	inContact   int       // how many members answered in the last step
	cutOff      bool      // whether that was fewer than half
	graceUntil  time.Time // until when silent members are kept
	silentSince time.Time // since when no launcher has been there
	reworded    time.Time // when the head was last written
}

// jobStep decides for one job in one step.
type jobStep struct {
	*step
	*jobMemory
	job  *model.Job
	spec *api.JobSpec
	run  *model.Run  // nil until the job has formed
	kind device.Kind // of the job's devices
	// current is the plan as the step found it, and previous the head.
	current  *model.Plan
	previous *model.Head

	// head starts as a copy of previous. It is written, with change, if it comes to differ.
	head   model.Head
	change model.JobChange
	// postponed is set if the step has not looked at the job's members.
	postponed bool
}

func (s *step) stepJob(job *model.Job) {
	previous := s.state.Heads[job.Spec.Name]
	if previous != nil && (previous.UID != job.UID || previous.State.Over()) {
		return
	}
	j := s.newJobStep(job, previous)
	defer j.markUndecided()
	if j.spec.Framework == api.Paddle {
		s.wantingPorts = append(s.wantingPorts, j)
	}
	// Every seat needs its share before the plan changes, since that keeps its devices claimed.
	if previous != nil && s.deliver(previous, j.current, j.terms) {
		j.postponed = true
		return
	}
	switch {
	case j.succeeded(), j.deserted():
	case j.current == nil:
		j.form()
	default:
		j.maintain()
	}
	j.commit()
}

func (s *step) newJobStep(job *model.Job, previous *model.Head) *jobStep {
	memory := s.jobs[job.UID]
	if memory == nil {
		// A spec is checked before it is stored.
		memory = &jobMemory{terms: smallTerms(&job.Spec)}
		memory.selector, _ = device.ParseSelector(job.Spec.Device)
		memory.names, _ = hostlist.Parse(job.Spec.Select.Names)
		s.jobs[job.UID] = memory
	}
	j := &jobStep{
		step: s, jobMemory: memory, job: job, spec: &job.Spec, previous: previous,
		run: s.state.Runs[job.UID], current: s.state.Plan(job.UID),
	}
	if previous != nil {
		j.head, j.kind = *previous, previous.Kind
		j.head.Streak = streakAt(previous, s.now)
	} else {
		j.head = model.Head{Job: job.Spec.Name, UID: job.UID, State: api.Waiting, Cluster: s.state.Cluster}
		j.record(api.EventJob, "", "submitted")
	}
	return j
}

func (j *jobStep) wish() placement.Wish {
	return placement.Wish{Layout: j.spec.Layout, KeepWithin: j.spec.KeepWithin}
}

func (j *jobStep) succeeded() bool {
	if j.current == nil || j.head.Ended || len(j.run.Done) < j.head.WorldSize {
		return false
	}
	j.finish(api.Succeeded, "every rank exited with status 0")
	return true
}

func (j *jobStep) finish(state api.JobState, reason string) {
	j.head.State, j.head.Reason = state, reason
	j.head.RollCall, j.head.Cause, j.head.Absent, j.head.Spares, j.head.Arrived = 0, "", nil, nil, ""
	j.head.RestartAt = time.Time{}
	j.record(api.EventJob, "", string(state)+": "+reason)
}

// become sets the job's state, and records it if it is news.
func (j *jobStep) become(state api.JobState, reason string) {
	if state != j.head.State {
		j.record(api.EventJob, "", string(state)+": "+reason)
	}
	j.head.State, j.head.Reason = state, reason
}

func (j *jobStep) record(kind api.EventType, nodes, message string) {
	j.change.Events = append(j.change.Events, api.Event{
		Type: kind, Job: j.head.Job, UID: j.head.UID, Generation: j.head.Generation, Nodes: nodes, Message: message,
	})
}

// commit adds the job's change to the decision, with the shares that follow from it.
func (j *jobStep) commit() {
	if before := j.previous; before != nil {
		reworded := j.head
		reworded.Reason, reworded.Arrived = before.Reason, before.Arrived
		if reflect.DeepEqual(reworded.Streak, streakAt(before, j.now)) {
			reworded.Streak = before.Streak // that a generation has lasted is worth no write of its own
		}
		if reflect.DeepEqual(&reworded, before) &&
			(j.head.Reason == before.Reason && j.head.Arrived == before.Arrived || j.until(j.reworded.Add(reasonInterval))) {
			return
		}
	}
	j.head.Updated, j.reworded = j.now.UTC(), j.now
	j.change.Job, j.change.Previous, j.change.Head = j.job, j.previous, &j.head
	for i, event := range j.change.Events {
		j.change.Events[i] = j.stamp(event)
	}
	j.Jobs = append(j.Jobs, j.change)

	switch {
	case j.head.State.Over():
		j.plans[j.job.UID] = nil
		delete(j.jobs, j.job.UID)
	case j.change.Plan != nil:
		j.plans[j.job.UID] = j.change.Plan
	}
	j.deliver(&j.head, j.plan(j.job.UID), j.terms)
}
