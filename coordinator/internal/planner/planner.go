// Package planner decides who is alive and which nodes hold which ranks.
//
// It reads no clock and does no I/O: Step turns the time, the store's state and
// gossip's sightings into the changes to write. All that a Planner remembers
// between steps is when it first saw things, so a new leader can start afresh.
package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Config holds the operator's choices.
type Config struct {
	// FailureTimeout is the length of a node's lease.
	FailureTimeout time.Duration
	// Topology gives the switches above a node that names none itself. It may be nil.
	Topology func(node string) []string
}

// Place returns the switches above a node.
func (c Config) Place(offer *model.Offer) []string {
	if len(offer.Topology) == 0 && c.Topology != nil {
		return c.Topology(offer.Name)
	}
	return offer.Topology
}

// Planner plans for one term of leadership.
type Planner struct {
	Config
	began    time.Time
	absences map[string]*absence   // by node id
	jobs     map[string]*jobMemory // by uid
	order    []string              // the nodes' ids in natural order
	swept    time.Time
}

// New returns the planner of a term that began at the given time.
func New(cfg Config, began time.Time) *Planner {
	return &Planner{Config: cfg, began: began, swept: began, absences: map[string]*absence{}, jobs: map[string]*jobMemory{}}
}

// Decision is the result of one step.
type Decision struct {
	model.Changes
	// Ask lists, by their gossip names, the nodes of which fresh word is needed.
	Ask []string
	// Wake is when to step again even if nothing changes.
	Wake time.Time
	// Bugs lists the jobs that the planner has newly failed on, for the log.
	Bugs []Bug
}

// Step decides what to do next. The state must include whatever was written of
// the previous decision. sight gives gossip's word on a node, by its gossip name.
func (p *Planner) Step(now time.Time, state *model.State, sight func(name string) Sighting) Decision {
	s := p.newStep(now, state)
	s.judgeNodes(sight)
	for _, job := range oldestFirst(state.Jobs) {
		s.contain(job.Spec.Name, job, func() { s.stepJob(job) })
	}
	s.removeDeletedJobs()
	s.releaseShares()
	s.orderPorts()
	s.recordVerdicts()
	s.sweep()
	return s.Decision
}

// step is the working state of one call of Step.
type step struct {
	*Planner
	Decision
	now   time.Time
	state *model.State

	nodes []*node // in natural order
	byID  map[string]*node
	// plans overrides the state's plans with those made or ended in this step, by uid.
	plans  map[string]*model.Plan
	claims *Claims // made when first needed
	// wantingPorts has the jobs whose ranks need a port each.
	wantingPorts []*jobStep
	events       int64 // the latest sequence number
}

func (p *Planner) newStep(now time.Time, state *model.State) *step {
	return &step{Planner: p, now: now, state: state, plans: map[string]*model.Plan{}, events: state.LatestEvent()}
}

// oldestFirst gives earlier jobs the first pick of nodes. It is no queue: a job
// that cannot form keeps nothing from a later one.
func oldestFirst(jobs map[string]*model.Job) []*model.Job {
	return slices.SortedFunc(maps.Values(jobs), func(a, b *model.Job) int {
		if a.Revision != b.Revision {
			return int(a.Revision - b.Revision)
		}
		return hostlist.Compare(a.Spec.Name, b.Spec.Name)
	})
}

// until reports whether a time has yet to come, and if so asks to be woken then.
func (s *step) until(t time.Time) bool {
	if !s.now.Before(t) {
		return false
	}
	if s.Wake.IsZero() || t.Before(s.Wake) {
		s.Wake = t
	}
	return true
}

// plan returns a job's plan as this step leaves it.
func (s *step) plan(uid string) *model.Plan {
	if plan, changed := s.plans[uid]; changed {
		return plan
	}
	return s.state.Plan(uid)
}

// stamp numbers and dates an event.
func (s *step) stamp(event api.Event) api.Event {
	s.events++
	event.Sequence, event.Time = s.events, s.now.UTC()
	return event
}

func (s *step) removeDeletedJobs() {
	for _, name := range slices.Sorted(maps.Keys(s.state.Heads)) {
		head, job := s.state.Heads[name], s.state.Jobs[name]
		if job != nil && job.UID == head.UID {
			continue
		}
		// Every seat needs its share first, since that keeps its devices claimed.
		lagging := false
		s.contain(name, nil, func() { lagging = s.deliver(head, s.plan(head.UID), nil) })
		if lagging {
			continue
		}
		event := s.stamp(api.Event{Type: api.EventJob, Job: name, UID: head.UID, Generation: head.Generation, Message: "deleted"})
		s.Jobs = append(s.Jobs, model.JobChange{Previous: head, Events: []api.Event{event}})
		s.plans[head.UID] = nil
		delete(s.jobs, head.UID)
	}
}
