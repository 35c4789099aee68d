package planner_test

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// The checks in this file are numbered as the promises in docs/architecture.md.
// They go by the records and by what is true of the machines, and never by what
// the planner says of its own decisions.

// history is what the checks remember.
type history struct {
	// published counts each job's generations, by uid.
	published map[string]int
	// protected has the uids of the jobs whose workers nothing may stop just now.
	protected map[string]bool
}

func newHistory() history { return history{published: map[string]int{}, protected: map[string]bool{}} }

// checkHead holds a change of a job to the promises, against the store that it is about to be written to.
func (c *cluster) checkHead(change model.JobChange) {
	before, after := change.Previous, change.Head
	if after == nil {
		if job := c.Jobs[before.Job]; job != nil && job.UID == before.UID {
			c.t.Fatalf("the head of job %s is removed, though the job exists", before.Job)
		}
		return
	}
	c.t.Logf("%s: job %s is %s in generation %d: %s", c.clock(), after.Job, after.State, after.Generation, after.Reason)
	stored := c.Heads[after.Job]
	if (stored == nil) != (before == nil) || before != nil && before.Revision != stored.Revision {
		c.t.Fatalf("the store would refuse a change from %+v, since it has %+v", before, stored)
	}
	if before == nil {
		before = &model.Head{}
	}
	switch {
	case after.Reason == "":
		c.t.Fatalf("promise 8: job %s is %s for no reason", after.Job, after.State)
	case before.State.Over() && after.State != before.State:
		c.t.Fatalf("promise 5: job %s had %s, and is %s", after.Job, before.State, after.State)
	case c.protected[after.UID] && (change.Plan != nil || after.Ended || after.State.Over()):
		c.t.Fatalf("promise 6: the workers of job %s are stopped, though all was well with them", after.Job)
	case after.State == api.Succeeded && before.State != api.Succeeded && (before.WorldSize == 0 || len(c.Runs[after.UID].Done) != before.WorldSize):
		c.t.Fatalf("job %s has succeeded before all of its ranks have", after.Job)
	case after.State == api.Failed && before.State != api.Failed && !c.mayFail(change.Job):
		c.t.Fatalf("job %s has failed, though it could go on", after.Job)
	case after.Failures > before.Failures && c.Runs[after.UID].Stop.Failure == nil:
		c.t.Fatalf("job %s loses a restart, though no worker has failed", after.Job)
	case change.Plan != nil:
		c.checkEvictions(change, before)
		c.checkPlan(change, before)
	case after.Outline != before.Outline:
		c.t.Fatalf("promise 1: the outline goes from %+v to %+v with no new plan", before.Outline, after.Outline)
	case before.Ended && !after.Ended && !after.State.Over():
		c.t.Fatalf("promise 5: generation %d of job %s had ended, and goes on", after.Generation, after.Job)
	case before.Cluster != after.Cluster && !after.Ended && !after.State.Over():
		c.checkConfirmed(after)
	}
}

// mayFail reports whether a job is out of restarts, has no launcher left in touch, or has been through so many
// generations that the planner may take its workers for what brings their nodes down.
func (c *cluster) mayFail(job *model.Job) bool {
	const manyGenerations = 4
	run, limit := c.Runs[job.UID], job.Spec.MaxRestarts
	crashed := run != nil && run.Stop != nil && run.Stop.Failure != nil
	inTouch := slices.ContainsFunc(c.agents, func(a *agent) bool {
		return a.registered && a.offer.Launcher != nil && a.offer.Launcher.UID == job.UID
	})
	return crashed && limit != nil && c.head(job.UID).Restarts >= *limit || job.Launched && !inTouch || c.stepIsShort(job) || c.published[job.UID] >= manyGenerations
}

// checkConfirmed holds a head from a backup, which is about to be served again, to what its members have seen.
func (c *cluster) checkConfirmed(head *model.Head) {
	for _, seat := range c.seats(head.UID) {
		if a := c.offeredBy[seat.Offer]; a.latest(head.UID) > head.Generation || a.held[head.UID].Ended {
			c.t.Fatalf("promise 5: generation %d of job %s is served after a restore, though %s has seen it end", head.Generation, head.Job, seat.Node)
		}
	}
}

func (c *cluster) checkPlan(change model.JobChange, before *model.Head) {
	head, spec, seats := change.Head, &change.Job.Spec, change.Plan.Seats
	c.t.Logf("its seats are %+v", seats)
	ranks := 0
	for _, seat := range seats {
		if seat.First != ranks || seat.Ranks < 1 || spec.ProcsPerNode != 0 && seat.Ranks != spec.ProcsPerNode ||
			head.Kind != device.CPU && len(seat.Devices) != seat.Ranks*spec.DevicesPerProc {
			c.t.Fatalf("promise 1: the seat %+v, after %d ranks, does not fit %+v", seat, ranks, spec)
		}
		ranks += seat.Ranks
	}
	if fewest, most := spec.Size(); ranks != head.WorldSize || !spec.Fits(ranks) || len(seats) != head.Nodes || len(seats) < fewest || len(seats) > most {
		c.t.Fatalf("promise 1: the plan does not fit %+v and %+v", head.Outline, spec)
	}
	if head.Generation <= before.Generation || head.MasterPort == before.MasterPort {
		c.t.Fatalf("promise 5: %+v follows %+v", head.Outline, before.Outline)
	}
	for i, seat := range seats {
		if why := c.unfit(change, i); why != "" {
			c.t.Fatalf("%s is given ranks of job %s, though %s", seat.Node, head.Job, why)
		}
	}
	c.checkDevices(head, seats)
	if previous := c.Plan(head.UID); previous != nil {
		c.checkSurvivors(spec, previous, change.Plan)
		c.checkStopped(before, previous, change.Plan)
	}
	c.published[head.UID]++
}

// unfit says why the store shows that a node must not have a seat of a new plan, or returns "".
func (c *cluster) unfit(change model.JobChange, nodeRank int) string {
	seat, job := change.Plan.Seats[nodeRank], change.Job
	node := c.Nodes[seat.Node]
	launcher := c.Offer(node).Launcher
	_, member := c.Plan(job.UID).NodeRank(seat.Node)
	sameCommand := func(other model.Seat) bool { return c.Offers[other.Offer].Launcher.Command == launcher.Command }
	switch {
	case !member && !node.Alive:
		return "it has no lease"
	case node.Status.Left:
		return "it has left"
	case c.Drained(node):
		return "it is drained"
	case node.Status.Unfit != "":
		return "it is unfit"
	case !member && c.heldOutForFailures(seat.Node):
		return "it is held out"
	case seat.Offer != node.Status.Offer:
		return "the seat is of its earlier life"
	case node.Status.Ahead[job.UID] >= change.Head.Generation:
		return "it has seen a later generation (promise 5)"
	case job.Launched != (launcher != nil), launcher != nil && launcher.UID != job.UID:
		return "it does not serve that job"
	case launcher != nil && launcher.NodeRank != nil && *launcher.NodeRank != nodeRank:
		return fmt.Sprint("it asked for node rank ", *launcher.NodeRank)
	case launcher != nil && launcher.Anonymous && !sameCommand(change.Plan.Seats[0]),
		launcher != nil && c.Plan(job.UID) != nil && !slices.ContainsFunc(c.seats(job.UID), sameCommand):
		return "it runs another command"
	case c.Plan(job.UID) == nil && job.Spec.ProcsPerNode == 0 && len(seat.Devices) != len(c.Offer(node).Devices):
		return "it does not get a rank for each device"
	}
	return ""
}

// checkDevices holds a new plan to promise 2.
func (c *cluster) checkDevices(head *model.Head, seats []model.Seat) {
	holders := map[string]string{} // by the device's UUID
	hold := func(seat model.Seat, uid string) {
		for _, d := range seat.DevicesIn(c.Offers[seat.Offer]) {
			holders[d.UUID] = uid + " on " + seat.Node
		}
	}
	for uid := range c.Runs {
		for _, seat := range c.seats(uid) {
			if uid != head.UID {
				hold(seat, uid)
			}
		}
	}
	for _, node := range c.Nodes {
		for uid, share := range node.Shares {
			// A dead launcher will never hear of the end, and has no workers left that need to.
			if a := c.offeredBy[share.Seat.Offer]; uid != head.UID && (a.running || a.offer.Launcher == nil) {
				hold(share.Seat, uid)
			}
		}
	}
	for _, seat := range seats {
		for i, d := range seat.DevicesIn(c.Offers[seat.Offer]) {
			if holders[d.UUID] != "" || c.Nodes[seat.Node].Status.Condition(seat.Devices[i]).Health == device.Failed {
				c.t.Fatalf("promise 2: job %s gets %s, which has failed or is held by %q", head.Job, d.UUID, holders[d.UUID])
			}
		}
		hold(seat, head.UID)
	}
}

// checkSurvivors holds a new plan to promise 4.
func (c *cluster) checkSurvivors(spec *api.JobSpec, before, after *model.Plan) {
	// An elastic job is resized if its number of nodes changes, or if a newcomer is too small for the seat that it fills.
	fewest, most := spec.Size()
	resized := fewest < most && !slices.EqualFunc(before.Seats, after.Seats, func(was, is model.Seat) bool { return is.Ranks >= was.Ranks })
	previous := -1
	for i, seat := range after.Seats {
		if !resized && seat.Ranks != before.Seats[i].Ranks {
			c.t.Fatalf("promise 4: the seat %+v becomes %+v", before.Seats[i], seat)
		}
		at, survivor := before.NodeRank(seat.Node)
		if !survivor {
			continue
		}
		was := before.Seats[at]
		if at <= previous || !resized && at != i || seat.Ranks != was.Ranks {
			c.t.Fatalf("promise 4: %s survives, and the seats %+v become %+v", seat.Node, before.Seats, after.Seats)
		}
		previous = at
		for k, position := range was.Devices {
			if seat.Devices[k] != position && c.Nodes[seat.Node].Status.Condition(position).Health == device.Free {
				c.t.Fatalf("promise 4: %s goes from the devices %v to %v", seat.Node, was.Devices, seat.Devices)
			}
		}
	}
}

// checkStopped holds a new plan to promise 10: ranks move only once their supervised workers
// have been told to stop. Those of a node that is out of touch are for the pause to deal with.
func (c *cluster) checkStopped(head *model.Head, before, after *model.Plan) {
	for _, seat := range before.Seats {
		a, finished := c.offeredBy[seat.Offer], true
		for rank := seat.First; rank < seat.First+seat.Ranks; rank++ {
			_, done := c.Runs[head.UID].Done[rank]
			finished = finished && done
		}
		held := a.held[head.UID]
		running := a.supervised() && !finished && held.Generation == head.Generation && !held.Ended
		at, survivor := after.NodeRank(seat.Node)
		if running && c.inTouch(a) && (!survivor || after.Seats[at].First != seat.First) {
			c.t.Fatalf("promise 10: the ranks of %s in job %s move while its workers run", seat.Node, head.Job)
		}
	}
}

// inTouch reports whether an agent follows the store, and the leader has no fresh reason to doubt that.
func (c *cluster) inTouch(a *agent) bool {
	p := c.leader.pings[a.offer.GossipName()]
	doubted := p.Worked && (p.Reach == model.Refuses || p.Reach == model.Silent && c.now.Sub(p.Since) < failureTimeout)
	return a.connected() && a.registered && !a.hung && !doubted
}

// checkShare holds a share to the head that it must copy, which has to be in the store already.
func (c *cluster) checkShare(change model.ShareChange) {
	at, seated := c.Plan(change.UID).NodeRank(change.Node)
	switch share := change.Share; {
	case share != nil && !share.Released:
		if !seated || !c.copies(share, at) {
			c.t.Fatalf("promise 1: %s is sent %+v, and the head is %+v", change.Node, share, c.head(change.UID))
		}
	case seated:
		c.t.Fatalf("promise 1: %s is told that it is out of job %s, in whose plan it is", change.Node, change.UID)
	case share == nil:
		if a := c.offeredBy[c.Nodes[change.Node].Shares[change.UID].Seat.Offer]; a.running || a.offer.Launcher == nil {
			c.t.Fatalf("promise 2: the devices of %s are freed, though it may have workers of job %s", change.Node, change.UID)
		}
	}
}

// checkDelivered runs whenever the leader has nothing to write. By then every member must have been
// told, by its share or, for a moment and if it is supervised, by the head.
func (c *cluster) checkDelivered() {
	for uid := range c.Runs {
		for i, seat := range c.seats(uid) {
			node := c.Node(seat.Node)
			share := node.Shares[uid]
			if share != nil && node.Status.Supervised && c.head(uid).Nodes > c.smallJob && !c.leader.decision.Wake.After(c.now.Add(2*time.Second)) {
				share = share.Under(c.head(uid))
			}
			if share == nil || share.Released || !c.copies(share, i) {
				c.t.Fatalf("promise 1: %s is left with %+v, and the head is %+v", seat.Node, share, c.head(uid))
			}
		}
	}
}

// copies reports whether a share says what its job's head and plan do of a node rank.
func (c *cluster) copies(share *model.Share, nodeRank int) bool {
	head := c.head(share.UID)
	return share.Outline == head.Outline && share.Ended == head.Ended && share.NodeRank == nodeRank &&
		reflect.DeepEqual(share.Seat, c.seats(share.UID)[nodeRank]) && share.Pool == c.PoolOf(c.Plan(share.UID), nodeRank)
}

// seats returns those of the current plan of the job with a uid, if it has one.
func (s store) seats(uid string) []model.Seat {
	if plan := s.Plan(uid); plan != nil {
		return plan.Seats
	}
	return nil
}
