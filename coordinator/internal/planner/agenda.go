package planner

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// A step decides exactly what it would if it looked at every node and job, but it
// skips those that it knows to have nothing to do. The tests run a planner that
// skips nothing beside each one that does, and compare every decision.
//
// A node is skipped while it is well, and nothing has touched it.
//
// A job goes to sleep when a step has changed nothing of it. The next step would
// then do the same, unless something that the job reads has changed. So it is woken by
//   - a change to its own records or findings;
//   - a change to one of its members, spares or launchers;
//   - its earliest deadline;
//   - if it could use more nodes, a change in the supply: which nodes there are, what
//     they are fit for, and which of their devices are claimed.
//
// Whatever is too rare to be worth tracing, such as a drain, makes a step look at everything.

// set holds nodes' ids or jobs' names.
type set map[string]struct{}

func (s set) add(key string) { s[key] = struct{}{} }

func (s set) addAll(keys iter.Seq[string]) {
	for key := range keys {
		s.add(key)
	}
}

// agenda is what steps must look at.
type agenda struct {
	// all makes the next step look at everything.
	all bool
	// nodes and jobs are for the step under way or, between steps, for the next. awake has the jobs for the one after.
	nodes, jobs, awake set
	// alarms has the deadlines of the jobs that sleep, and wanting those of them that could use more nodes.
	alarms  map[string]time.Time
	wanting set
	// newSupply is set if the supply has changed since the previous step began.
	newSupply bool

	// claims is nil unless a step has gathered them. decided has the previous step's changes to them.
	claims  *Claims
	decided []model.JobChange
	// portUsers has, by name, the live jobs whose ranks need a port each.
	portUsers map[string]*selection
}

func newAgenda() *agenda {
	return &agenda{all: true, nodes: set{}, jobs: set{}, awake: set{}, alarms: map[string]time.Time{}, wanting: set{}, portUsers: map[string]*selection{}}
}

// open settles what a step is to look at. It judges those nodes, and returns them.
func (a *agenda) open(c *cluster, touched model.Touched) []*node {
	a.nodes.addAll(maps.Keys(touched.Nodes))
	a.jobs.addAll(maps.Keys(touched.Jobs))
	for name, at := range a.alarms {
		if !c.now.Before(at) {
			a.jobs.add(name)
		}
	}
	// Once a job needs its ports no more, any node may be holding too many.
	for name := range a.jobs {
		user := a.portUsers[name]
		a.all = a.all || user != nil && !live(c.state, name, user.UID)
	}
	ids := maps.Keys(a.nodes)
	if touched.All = touched.All || a.all; touched.All {
		a.addAllJobs(c)
		ids = c.allIDs
	}
	judged := c.judge(ids, func(before, after *node) {
		_, written := touched.Nodes[after.ID]
		// What jobs make of a node that is in doubt goes into its verdict, so they must say it each time.
		if touched.All || written || before.judgement != after.judgement || after.inDoubt() {
			a.wakeJobsOf(before, after)
		}
	})
	for name := range a.jobs {
		delete(a.alarms, name)
		delete(a.wanting, name)
		if job := c.state.Jobs[name]; job != nil && job.Spec.Framework == api.Paddle && a.portUsers[name] == nil && live(c.state, name, job.UID) {
			a.portUsers[name] = newSelection(job)
		}
	}
	a.claims = a.claims.after(c.state, a.decided)
	return judged
}

// addAllJobs also drops all that earlier steps have worked out from the jobs.
func (a *agenda) addAllJobs(c *cluster) {
	a.all, a.newSupply, a.claims, c.evictions = false, true, nil, latestEvictions(c.state)
	a.jobs.addAll(maps.Keys(c.state.Jobs))
	a.jobs.addAll(maps.Keys(c.state.Heads))
	maps.DeleteFunc(a.portUsers, func(name string, user *selection) bool { return !live(c.state, name, user.UID) })
	clear(a.alarms)
	clear(a.wanting)
}

// wakeJobsOf takes in a change to a node.
func (a *agenda) wakeJobsOf(before, after *node) {
	a.jobs.addAll(slices.Values(after.sleepers))
	after.sleepers = after.sleepers[:0]
	for _, offer := range [...]*model.Offer{before.offer, after.offer} {
		if offer != nil && offer.Launcher != nil {
			a.jobs.add(offer.Launcher.Job)
		}
	}
	if !sameSupply(before, after) {
		if a.newSupply = true; a.claims.dependOn(after) {
			a.claims = nil
		}
	}
}

// sameSupply reports whether a node is the same to the jobs that it has no seat in. It is after an answer to a roll call, or a new port.
func sameSupply(before, after *node) bool {
	if before.judgement != after.judgement {
		return false
	}
	was, is := before.status, after.status
	return was.Unfit == is.Unfit && was.Blind == is.Blind && slices.Equal(was.Conditions, is.Conditions) &&
		len(before.shares) == len(after.shares) && !slices.ContainsFunc(before.shares, func(old *model.Share) bool {
		share := after.Shares[old.UID]
		return share == nil || share.Released != old.Released || !sameDevices(share.Seat, old.Seat)
	})
}

// liveJobs yields the live jobs that the step may have to look at.
func (a *agenda) liveJobs(state *model.State) iter.Seq[*model.Job] {
	return func(yield func(*model.Job) bool) {
		for _, names := range []set{a.jobs, a.wanting} {
			for name := range names {
				job, head := state.Jobs[name], state.Heads[name]
				if job != nil && (head == nil || head.UID == job.UID && !head.State.Over()) && !yield(job) {
					return
				}
			}
		}
	}
}

// isDue reports whether one of the liveJobs must be stepped, given what the older ones have come to.
func (a *agenda) isDue(name string, d *draft) bool {
	_, due := a.jobs[name]
	return due || a.newSupply || len(d.usage.changes) > 0 || d.choosing
}

// schedule says when a job that has been stepped is to be stepped again.
func (a *agenda) schedule(j *job, o outcome) {
	name := j.Spec.Name
	delete(a.alarms, name)
	delete(a.wanting, name)
	_, lacksNodes := errors.AsType[tooFewNodes](o.waiting)
	if o.write || len(o.shares) > 0 || o.timers != j.timers || o.bug != nil || j.yields || o.waiting != nil && !lacksNodes {
		a.awake.add(name)
		return
	}
	if alarm := j.alarm(o); !alarm.IsZero() {
		a.alarms[name] = alarm
	}
	if j.couldUseNodes(&o.head) {
		a.wanting.add(name)
	}
	sleepOn := func(n *node) {
		if n != nil && !slices.Contains(n.sleepers, name) {
			n.sleepers = append(n.sleepers, name)
		}
	}
	for i := range o.members {
		sleepOn(o.members[i].node)
	}
	for _, spare := range o.head.Spares {
		sleepOn(j.node(spare.Node))
	}
}

// couldUseNodes is false for a job whose step looks at no nodes but its members and spares.
func (j *job) couldUseNodes(h *model.Head) bool {
	if h.State != api.Running {
		return true
	}
	_, most := j.Spec.Size()
	if j.Launched {
		others := len(j.launchers[j.UID]) - h.Nodes
		return others > len(h.Spares) || others > 0 && h.Nodes < most
	}
	return h.Nodes < most || len(h.Spares) < j.Spec.Spares
}

// carryOver ends a step. All that it has decided to write is looked at again, since the write may fail.
func (a *agenda) carryOver(d *draft) {
	a.nodes, a.jobs, a.awake = set{}, a.awake, set{}
	a.newSupply, a.claims, a.decided = len(d.usage.changes) > 0, d.usage.claims, d.usage.changes
	for _, n := range d.judged {
		if !n.well() {
			a.nodes.add(n.ID)
		}
	}
	for _, change := range d.Jobs {
		if change.Previous != nil {
			a.jobs.add(change.Previous.Job)
		}
		a.all = a.all || !slices.Equal(evictionsOf(change.Previous), evictionsOf(change.Head))
	}
	for _, change := range d.Shares {
		if a.nodes.add(change.Node); change.Share != nil && !change.Share.Released {
			a.jobs.add(change.Share.Job)
		}
	}
	for _, change := range d.Orders {
		a.nodes.add(change.Node)
	}
	for _, change := range d.Verdicts {
		a.nodes.add(change.Node)
	}
	for _, event := range d.Events {
		if event.Job != "" {
			a.jobs.add(event.Job)
		}
	}
	for _, alarm := range a.alarms {
		d.wakeAt(alarm)
	}
}

func evictionsOf(head *model.Head) []model.Eviction {
	if head == nil {
		return nil
	}
	return head.Blame.Evictions
}

// well reports whether time alone, and pings that end like the last, can change nothing of a node or of its verdict.
func (n *node) well() bool {
	return n.Alive && n.liveness == present && (n.sighting.Worked || n.sighting.Reach == model.Unasked) &&
		n.Verdict.LastLoss.IsZero() && !n.heldOut && n.blamedAt.IsZero()
}
