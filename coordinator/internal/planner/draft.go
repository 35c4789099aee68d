package planner

import (
	"errors"
	"maps"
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
	// portUsers has the jobs whose ranks need a port each, and portsNeeded how many they wait for, by node id.
	portUsers   []*selection
	portsNeeded map[string]int
}

func newDraft(c *cluster) *draft {
	d := &draft{
		cluster: c, Decision: Decision{Wake: c.recheck}, usage: newUsage(c), sequence: c.state.LatestEvent(),
		silences: map[string]silence{}, portsNeeded: map[string]int{},
	}
	for _, n := range c.nodes {
		if n.standing != present && n.standing != gone && n.Verdict.State != api.Lost {
			d.ping(n)
		}
	}
	return d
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
	d.wakeAt(j.deadlines(o)...)
	d.noteSilences(j, o)
	d.completeTiming(j)

	if wait, ok := errors.AsType[nodeWait](o.waiting); ok && wait.ping {
		d.ping(wait.nodes...)
	}
	if j.Spec.Framework == api.Paddle {
		d.portUsers = append(d.portUsers, j.selection)
		wait, _ := errors.AsType[portWait](o.waiting)
		for id, ports := range wait {
			d.portsNeeded[id] = max(d.portsNeeded[id], ports)
		}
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
		for _, n := range d.nodes {
			if n.standing == silent && j.hasRanks(j.plan, n) {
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
		if m.silence == finishing {
			d.wakeAt(m.absentSince.Add(finishingLimit))
		}
	}
}

func (d *draft) removeDeletedJobs() {
	for _, name := range slices.Sorted(maps.Keys(d.state.Heads)) {
		head, job := d.state.Heads[name], d.state.Jobs[name]
		if job != nil && job.UID == head.UID {
			continue
		}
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
