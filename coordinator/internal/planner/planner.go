// Package planner decides who is alive and which nodes hold which ranks.
//
// It reads no clock, does no I/O and starts no goroutine: Step turns the time,
// the store's state and gossip's sightings into the changes to write. All that a
// Planner remembers between steps is when it first saw things, and the answers
// of its searches, so a new leader can start afresh.
//
// A step judges the nodes once (nodes.go). Then each job in turn comes to an
// outcome, by the function for its phase (phases.go), which changes nothing. An
// outcome that keeps the promises (promises.go) is added to the draft of the
// decision (draft.go), which is the only thing that a step writes to.
package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/coordinator/internal/progress"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Config holds the operator's choices.
type Config struct {
	// FailureTimeout is the length of a node's lease.
	FailureTimeout time.Duration
	// Hosted is set if the store is on a job's launchers, so that a partition can leave it with the smaller part of the job.
	Hosted bool
	// SmallJob is the most nodes that a job may have for its shares to be written without delay. See deliver.
	SmallJob int
	// Topology gives the switches above a node that names none itself. It may be nil.
	Topology func(node string) []string
}

// Planner plans for one term of leadership.
type Planner struct {
	Config
	// Findings, by uid, is what the caller has found of the jobs' ranks. It may be replaced between steps.
	Findings map[string]progress.Finding

	began, swept time.Time
	order        []string              // the nodes' ids in natural order
	index        map[string]int        // each id's place in order
	absences     map[string]absence    // by node id
	jobs         map[string]*jobMemory // by uid
}

// New returns the planner of a term that began at the given time.
func New(cfg Config, began time.Time) *Planner {
	return &Planner{Config: cfg, began: began, swept: began, absences: map[string]absence{}, jobs: map[string]*jobMemory{}}
}

// Decision is the result of one step.
type Decision struct {
	model.Changes
	// Ask lists, by their gossip names, the nodes of which fresh word is needed.
	Ask []string
	// Searches are for the caller to run, and to step again when one has ended.
	Searches []*Search
	// Wake is when to step again even if nothing changes.
	Wake time.Time
	// Bugs lists the jobs that the planner has newly failed on, for the log.
	Bugs []Bug
}

// Step decides what to do next. The state must include whatever was written of
// the previous decision. sight gives gossip's word on a node, by its gossip name.
func (p *Planner) Step(now time.Time, state *model.State, sight func(name string) model.Sighting) Decision {
	d := newDraft(p.judgeNodes(now, state, sight))
	for _, record := range oldestFirst(state.Jobs) {
		if head := state.Heads[record.Spec.Name]; head == nil || head.UID == record.UID && !head.State.Over() {
			p.stepJob(d, record)
		}
	}
	d.removeDeletedJobs()
	d.releaseShares()
	d.orderPorts()
	d.recordVerdicts()
	if d.Empty() && now.Sub(p.swept) >= sweepInterval {
		p.swept = now
		maps.DeleteFunc(p.jobs, func(_ string, m *jobMemory) bool { return !live(state, m.Spec.Name, m.UID) })
		d.sweep()
	}
	d.wakeAt(p.swept.Add(sweepInterval))
	return d.Decision
}

func (p *Planner) stepJob(d *draft, record *model.Job) {
	memory := p.jobs[record.UID]
	if memory == nil {
		memory = newJobMemory(record)
		p.jobs[record.UID] = memory
	}
	j := newJob(d, *memory)
	j.finding = p.Findings[record.UID]
	o := j.containedStep()
	if search := o.search(); search != nil && search != memory.searches[search.slot] {
		memory.searches[search.slot], d.Searches = search, append(d.Searches, search)
	}
	if memory.timers = o.timers; o.plan != nil {
		clear(memory.searches)
	}
	d.add(j, o)
}

// oldestFirst gives earlier jobs the first pick of nodes. It is no queue: a job
// that cannot form keeps nothing from a later one.
func oldestFirst(jobs map[string]*model.Job) []*model.Job {
	return slices.SortedFunc(maps.Values(jobs), func(a, b *model.Job) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), hostlist.Compare(a.Spec.Name, b.Spec.Name))
	})
}
