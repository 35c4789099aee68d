package planner

import (
	"cmp"
	"errors"
	"reflect"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/progress"
	"github.com/rankcoord/rankcoord/internal/model"
)

// The writes that only reword a job's reason are spaced out. Each goes to every node
// that has a supervisor, so a large job's are further apart.
const (
	reasonInterval        = 250 * time.Millisecond
	reasonIntervalPerNode = time.Millisecond
)

func (j *job) rewordAfter() time.Duration {
	fewest, _ := j.Spec.Size()
	return max(reasonInterval, time.Duration(max(fewest, j.head.Nodes))*reasonIntervalPerNode)
}

func (j *job) mayReword() bool { return j.now.Sub(j.head.Updated).Abs() >= j.rewordAfter() }

// jobMemory is what a planner keeps of a job between steps.
type jobMemory struct {
	*selection
	terms    *model.Terms // nil if they are too large for a share
	timers   timers
	searches map[slot]*Search
}

func newJobMemory(record *model.Job) *jobMemory {
	return &jobMemory{selection: newSelection(record), terms: smallTerms(&record.Spec), searches: map[slot]*Search{}}
}

// timers holds the times from which a job's waits are counted. They need no
// storing: a new leader starts them again, which can only make a wait longer.
type timers struct {
	contact
	recovery       recovery
	rollCall       int64     // the latest roll call seen,
	calledAt       time.Time // and when
	lastCall       time.Time // when the wait for more nodes ends
	desertedSince  time.Time // since when no launcher has been there
	searchingSince time.Time // since when the job has waited for a search
	sharesDue      time.Time // when the shares that the head covers are written
}

// job is one job as a step finds it. It never changes, so its methods can only return what they decide.
type job struct {
	*cluster
	jobMemory
	usage *usage
	// stored is nil for a new job. head is its copy, or the first head.
	stored *model.Head
	head   model.Head
	// run and plan are nil until the job has formed.
	run  *model.Run
	plan *model.Plan
	// yields is set while an older job is choosing among the free nodes.
	yields  bool
	finding progress.Finding
}

func newJob(d *draft, memory jobMemory) *job {
	name, uid := memory.Spec.Name, memory.UID
	j := &job{
		cluster: d.cluster, jobMemory: memory, usage: d.usage, yields: d.choosing,
		stored: d.state.Heads[name], run: d.state.Runs[uid], plan: d.state.Plan(uid),
		head: model.Head{Job: name, UID: uid, State: api.Waiting, Cluster: d.state.Cluster},
	}
	if j.stored != nil {
		j.head = *j.stored
		j.head.Streak = streakAt(j.stored, j.now)
	}
	return j
}

// outcome is what a step would make of a job. It is a value: to drop one undoes nothing.
type outcome struct {
	head   model.Head
	timers timers
	events []api.Event
	// plan is set when head begins a generation, and orders then spends its master port.
	plan   *model.Plan
	orders *model.OrdersChange
	// members is nil if the step has not looked at them.
	members members
	// waiting says what the job cannot go on without, if that is something that the leader can see to.
	waiting error

	// write is whether head is to be stored. shares follow the head that the store will then have.
	write  bool
	shares []model.ShareChange
	bug    *Bug
}

// unchanged is the outcome that leaves a job as it is.
func (j *job) unchanged() outcome {
	o := outcome{head: j.head, timers: j.timers}
	if j.stored == nil {
		o = o.record(api.EventJob, "", "submitted")
	}
	return o
}

// step returns a job's outcome, or the promise that it would have broken.
func (j *job) step() (outcome, error) {
	o := j.unchanged()
	// Every seat needs its share before the plan changes, since that keeps its devices claimed.
	if o = j.deliver(o, &j.head, j.plan); len(o.shares) > 0 || j.yields && j.plan == nil {
		return o, nil
	}
	o = j.showProgress(j.decide(o))
	if o.timers.searchingSince = cmp.Or(o.timers.searchingSince, j.now); o.search() == nil {
		o.timers.searchingSince = time.Time{}
	}
	if o.write = j.worthWriting(o); o.write && !o.head.State.Over() {
		o = j.deliver(o, &o.head, cmp.Or(o.plan, j.plan))
	}
	return o, j.checkPromises(o)
}

// worthWriting is false for a head that has not changed, or that is about to change again.
func (j *job) worthWriting(o outcome) bool {
	if o.search() != nil && !j.searchIsSlow() {
		return false
	}
	reworded := o.head.Reason != j.head.Reason || o.head.Arrived != j.head.Arrived || o.head.Unfit != j.head.Unfit
	o.head.Reason, o.head.Arrived, o.head.Unfit = j.head.Reason, j.head.Arrived, j.head.Unfit
	return j.stored == nil || !reflect.DeepEqual(o.head, j.head) || reworded && j.mayReword()
}

// alarm returns the first time at which an outcome may stop being right though nothing else has changed, or zero.
func (j *job) alarm(o outcome) (first time.Time) {
	t := o.timers
	for _, deadline := range [...]time.Time{
		o.head.Updated.Add(j.rewordAfter()), o.head.RestartAt, t.lastCall, t.graceUntil, t.searchingSince.Add(slowSearch), t.sharesDue,
		t.calledAt.Add(rollCallHeadStart), t.calledAt.Add(model.RollCallLimit), t.desertedSince.Add(desertedAfter), t.desertedSince.Add(forgetAfter),
	} {
		first = j.sooner(first, deadline)
	}
	for i := range o.members {
		if m := &o.members[i]; m.silence == finishing {
			first = j.sooner(first, m.absentSince.Add(finishingLimit))
		}
	}
	return first
}

// advance returns next, unless err says what must come first. The job then stays as it is in o, with that reason.
func (o outcome) advance(next outcome, err error) outcome {
	if err != nil {
		return o.wait(err)
	}
	return next
}

func (o outcome) wait(err error) outcome {
	o.head.Reason, o.waiting = err.Error(), err
	return o
}

// search returns the search that the job waits for, or nil.
func (o outcome) search() *Search {
	wait, _ := errors.AsType[searchWait](o.waiting)
	return wait.Search
}

// become sets the job's state, and records it if it is news.
func (o outcome) become(state api.JobState, reason string) outcome {
	if state != o.head.State {
		o = o.record(api.EventJob, "", string(state)+": "+reason)
	}
	o.head.State, o.head.Reason = state, reason
	return o
}

func (o outcome) finish(state api.JobState, reason string) outcome {
	h := &o.head
	h.RollCall, h.Cause, h.Absent, h.Spares, h.Arrived, h.Unfit, h.RestartAt = 0, "", nil, nil, "", "", time.Time{}
	return o.become(state, reason)
}

func (o outcome) record(kind api.EventType, nodes, message string) outcome {
	o.events = append(o.events, api.Event{Type: kind, Job: o.head.Job, UID: o.head.UID, Generation: o.head.Generation, Nodes: nodes, Message: message})
	return o
}
