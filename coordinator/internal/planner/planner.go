// Package planner decides who is alive and which nodes hold which ranks.
//
// It reads no clock, does no I/O and starts no goroutine: Step turns the time,
// the store's state and gossip's sightings into the changes to write. All that a
// Planner remembers between steps is when it first saw things, the answers of
// its searches, and what it need not look at again, so a new leader can start afresh.
//
// A step judges the nodes that may have changed (nodes.go). Then each job that
// may have something to do (agenda.go) comes to an outcome, by the function for
// its phase (phases.go), which changes nothing. An outcome that keeps the promises
// (promises.go) is added to the draft of the decision (draft.go).
package planner

import (
	"cmp"
	"iter"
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
	// Findings, by uid, is what the caller has found of the jobs' ranks. It may be replaced
	// between steps, and a job whose Generation, Stall or Slow is new then counts as touched.
	Findings map[string]progress.Finding

	swept, surveyed time.Time
	cluster         *cluster
	agenda          *agenda
	jobs            map[string]*jobMemory // by uid
}

// New returns the planner of a term that began at the given time.
func New(cfg Config, began time.Time) *Planner {
	return &Planner{Config: cfg, swept: began, surveyed: began, cluster: newCluster(began), agenda: newAgenda(), jobs: map[string]*jobMemory{}}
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

// Step decides what to do next. The state must include whatever was written of the
// previous decision. sight gives gossip's word on a node, by its gossip name.
//
// touched must name all that has changed since the previous step, counting a node whose
// sighting has changed in more than its At. To name more costs time, and decides nothing else.
func (p *Planner) Step(now time.Time, state *model.State, touched model.Touched, sight func(name string) model.Sighting) Decision {
	// Looking at everything now and then bounds the harm of a change that nobody has named.
	if now.Sub(p.surveyed) >= sweepInterval {
		p.surveyed, touched.All = now, true
	}
	d := p.begin(now, state, touched, sight)
	for _, record := range oldestFirst(p.agenda.liveJobs(state)) {
		if p.agenda.isDue(record.Spec.Name, d) {
			p.stepJob(d, record)
		}
	}
	d.removeDeletedJobs(p.agenda.jobs)
	d.addAffectedNodes()
	d.releaseShares()
	d.orderPorts()
	d.recordVerdicts()
	if d.Empty() && now.Sub(p.swept) >= sweepInterval {
		p.swept, p.surveyed = now, now
		maps.DeleteFunc(p.jobs, func(_ string, m *jobMemory) bool { return !live(state, m.Spec.Name, m.UID) })
		d.sweep()
	}
	p.agenda.carryOver(d)
	d.wakeAt(p.swept.Add(sweepInterval))
	return d.Decision
}

// begin brings the cluster up to date, and returns an empty draft.
func (p *Planner) begin(now time.Time, state *model.State, touched model.Touched, sight func(name string) model.Sighting) *draft {
	c, a := p.cluster, p.agenda
	c.Config, c.now, c.state, c.sight = p.Config, now, state, sight
	for uid := range touched.Runs {
		if memory := p.jobs[uid]; memory != nil {
			a.jobs.add(memory.Spec.Name)
		}
	}
	judged := a.open(c, touched)
	return newDraft(c, judged, newUsage(c, a.claims, a.portUsers))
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
	p.agenda.schedule(j, o)
}

// oldestFirst gives earlier jobs the first pick of nodes. It is no queue: a job
// that cannot form keeps nothing from a later one.
func oldestFirst(jobs iter.Seq[*model.Job]) []*model.Job {
	return slices.SortedFunc(jobs, func(a, b *model.Job) int {
		if a.Revision != b.Revision {
			return cmp.Compare(a.Revision, b.Revision)
		}
		return hostlist.Compare(a.Spec.Name, b.Spec.Name)
	})
}
