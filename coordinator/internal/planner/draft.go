package planner

import (
	"errors"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// draft is a step's decision as it grows.
type draft struct {
	*cluster
	Decision
	usage    *usage
	sequence int64 // of the latest event
	// choosing is set once a job waits for a search that will soon give it free nodes.
	choosing bool
	// silences, by node id, is what their jobs make of the silent nodes.
	silences map[string]silence
	// portsNeeded is how many ports jobs wait for, by node id.
	portsNeeded map[string]int
	// judged has the nodes whose shares, orders and verdicts the step sees to, in natural order.
	judged []*node
}

func newDraft(c *cluster, judged []*node, u *usage) *draft {
	d := &draft{
		cluster: c, judged: inOrder(judged), usage: u, sequence: c.state.LatestEvent(),
		silences: map[string]silence{}, portsNeeded: map[string]int{},
	}
	for _, n := range d.judged {
		if d.wakeAt(n.recheck); n.inDoubt() {
			d.ping(n)
		}
	}
	return d
}

// addAffectedNodes adds to the judged nodes those that the jobs' outcomes concern.
func (d *draft) addAffectedNodes() {
	before := len(d.judged)
	add := func(id string) {
		if n := d.node(id); n != nil {
			d.judged = append(d.judged, n)
		}
	}
	for uid, next := range d.usage.plans {
		if plan := d.state.Plan(uid); plan != nil {
			for _, seat := range plan.Seats {
				if _, stays := next.NodeRank(seat.Node); !stays {
					add(seat.Node)
				}
			}
		}
	}
	for id := range d.portsNeeded {
		add(id)
	}
	if len(d.judged) > before {
		d.judged = inOrder(d.judged)
	}
}

// add takes in a job's outcome.
func (d *draft) add(j *job, o outcome) {
	if o.write {
		o.head.Updated = d.now.UTC()
		d.change(model.JobChange{Job: j.Job, Previous: j.stored, Head: new(o.head), Plan: o.plan, Orders: o.orders, Events: o.events})
		if o.bug != nil {
			d.Bugs = append(d.Bugs, *o.bug)
		}
	}
	if d.Shares == nil {
		d.Shares = o.shares // which can be too many to copy for nothing
	} else {
		d.Shares = append(d.Shares, o.shares...)
	}
	d.wakeAt(j.alarm(o))
	d.noteSilences(j, o)
	d.completeTiming(j)

	if wait, ok := errors.AsType[nodeWait](o.waiting); ok && wait.ping {
		d.ping(wait.nodes...)
	}
	ports, _ := errors.AsType[portWait](o.waiting)
	for id, count := range ports {
		d.portsNeeded[id] = max(d.portsNeeded[id], count)
	}
	// An older job keeps its first pick while it searches, unless it is slow or is likely to find nothing again.
	if search := o.search(); search != nil {
		d.choosing = d.choosing || !search.retry && !j.searchIsSlow()
	} else if j.searchIsSlow() {
		d.wakeAt(d.now.Add(reasonInterval)) // its answer may have been for other nodes
	}
}

// noteSilences keeps a silent member from going on record as lost before the other
// members have answered a roll call: their last pings may be older than a partition.
func (d *draft) noteSilences(j *job, o outcome) {
	if o.members == nil && j.plan != nil && !o.head.State.Over() {
		for _, n := range d.judged {
			if n.liveness == silent && j.hasRanks(j.plan, n) {
				d.silences[n.ID] = max(d.silences[n.ID], undecided)
			}
		}
	}
	for _, m := range o.members {
		if m.silence == givenUp && o.head.RollCall != 0 {
			m.silence = undecided
		}
		if m.silence != unjudged {
			d.silences[m.ID] = max(d.silences[m.ID], m.silence)
		}
	}
}

// removeDeletedJobs removes the heads, among those with some names, that have outlived their jobs.
func (d *draft) removeDeletedJobs(names set) {
	var deleted []string
	for name := range names {
		if head, job := d.state.Heads[name], d.state.Jobs[name]; head != nil && (job == nil || job.UID != head.UID) {
			deleted = append(deleted, name)
		}
	}
	slices.Sort(deleted)
	for _, name := range deleted {
		head := d.state.Heads[name]
		// Every seat needs its share first, since that keeps its devices claimed.
		var shares []model.ShareChange
		if bug := contain(name, func() error { shares = d.laggingShares(head, d.state.Plan(head.UID), nil, nil); return nil }); bug != nil {
			d.Bugs = append(d.Bugs, *bug)
		}
		if d.Shares = append(d.Shares, shares...); len(shares) == 0 {
			event := api.Event{Type: api.EventJob, Job: name, UID: head.UID, Generation: head.Generation, Message: "deleted"}
			d.change(model.JobChange{Previous: head, Events: []api.Event{event}})
		}
	}
}

func (d *draft) change(change model.JobChange) {
	change.Events = mapped(change.Events, d.stamp)
	for _, event := range change.Events {
		if event.Type == api.EventGeneration {
			change.Head.Event = event.Sequence
		}
	}
	d.Jobs = append(d.Jobs, change)
	d.usage.add(change)
}

// stamp numbers and dates an event.
func (d *draft) stamp(event api.Event) api.Event {
	d.sequence++
	event.Sequence, event.Time = d.sequence, d.now.UTC()
	return event
}

func (d *draft) ping(nodes ...*node) {
	for _, n := range nodes {
		if n.offer.Gossip != "" {
			d.Ask = append(d.Ask, n.offer.GossipName())
		}
	}
}

// wakeAt asks for another step at the first of some times that has yet to come.
func (d *draft) wakeAt(times ...time.Time) {
	for _, t := range times {
		d.Wake = d.sooner(d.Wake, t)
	}
}
