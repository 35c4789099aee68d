package planner

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// cluster is the store, with every node judged. It is brought up to date when a step begins, and does not change during one.
type cluster struct {
	Config
	now, termBegan time.Time
	state          *model.State
	sight          func(name string) model.Sighting
	// nodes has those with an offer, in natural order. A record that holds only a drain is no node.
	nodes []*node
	byID  map[string]*node
	// launchers has each job's own, by its uid, in natural order.
	launchers map[string][]*node
	// evictions is the result of latestEvictions.
	evictions map[string]*model.Eviction
}

func newCluster(termBegan time.Time) *cluster {
	return &cluster{termBegan: termBegan, byID: map[string]*node{}}
}

// node is a node as it was last judged.
type node struct {
	*model.Node
	judgement
	cluster *cluster
	place   int // in the cluster's nodes
	absence absence
	// recheck is when time alone will next change its liveness, if it will.
	recheck time.Time

	// status and shares are the Node's as they were then, to tell what has changed since.
	status *model.Status
	shares []*model.Share
	// sleepers names the jobs that are to be stepped when it changes.
	sleepers []string
}

// judgement is what the store, gossip and the time add up to for one node.
type judgement struct {
	finding
	offer *model.Offer
	// sighting has no At, which changes with every ping. See latestSighting.
	sighting model.Sighting
	// absentSince is when its lease was found to have expired, if it has.
	absentSince      time.Time
	drained, heldOut bool
	drainReason      string
	// blamed says why it is held out for its workers' failures, if it is, and blamedAt when it last was.
	blamed   string
	blamedAt time.Time
}

// drain is the trouble of a drained node.
func (n *node) drain() reason {
	if n.drainReason != "" {
		return reason{isDrainedFor, n.drainReason}
	}
	return reason{kind: isDrained}
}

// latestSighting is gossip's word on the node now.
func (n *node) latestSighting() model.Sighting {
	if n.offer.Gossip == "" {
		return model.Sighting{}
	}
	return n.cluster.sight(n.offer.GossipName())
}

// node returns the node with an id, or nil.
func (c *cluster) node(id string) *node { return c.byID[id] }

// allIDs yields the id of every node that the cluster or the store has. In this order they need little sorting.
func (c *cluster) allIDs(yield func(string) bool) {
	for _, n := range c.nodes {
		if !yield(n.ID) {
			return
		}
	}
	for id := range c.state.Nodes {
		if c.byID[id] == nil && !yield(id) {
			return
		}
	}
}

// judge brings the nodes with some ids up to date, and returns those that exist. It calls
// compare with each as it was and as it is. One that is new, or is no more, has no offer in one of them.
func (c *cluster) judge(ids iter.Seq[string], compare func(before, after *node)) (judged []*node) {
	var added []*node
	var before node
	removed := false
	for id := range ids {
		n, record := c.byID[id], c.state.Nodes[id]
		offer := c.state.Offer(record)
		switch {
		case n == nil && offer == nil:
			continue
		case n == nil:
			n = &node{cluster: c}
			c.byID[id], added = n, append(added, n)
		}
		before = *n
		if n.judgement = (judgement{offer: offer}); offer == nil {
			delete(c.byID, id)
			removed = true
		} else {
			n.Node, judged = record, append(judged, n)
			c.judgeNode(n)
		}
		compare(&before, n)
	}
	if removed || len(added) > 0 {
		c.arrange(added)
	}
	return judged
}

func (c *cluster) judgeNode(n *node) {
	n.status, n.shares = n.Status, slices.AppendSeq(make([]*model.Share, 0, len(n.Shares)), maps.Values(n.Shares))
	n.sighting, n.recheck = n.latestSighting(), time.Time{}
	if n.Alive {
		n.absence = absence{}
	}
	switch {
	case n.Status.Left:
		n.finding = launcherLeft
	case n.Alive:
		n.finding, n.recheck = c.judgeLeased(n)
	default:
		n.absence = c.absenceAfter(n.absence, n)
		n.absentSince = n.absence.since
		n.finding, n.recheck = c.judgeExpired(n, n.absence)
	}
	if n.Drained || n.offer.Launcher != nil {
		n.drainReason, n.drained = c.state.Drain(n.Node)
	}
	n.blamed, n.blamedAt = c.blameOf(n, c.evictions[n.ID])
	n.heldOut, n.sighting.At = !c.heldUntil(n).IsZero(), time.Time{}
}

// arrange drops the nodes that are no more, and puts new ones in their places. It
// compares only the new ones' names, which is what costs time while thousands register.
func (c *cluster) arrange(added []*node) {
	old := slices.DeleteFunc(c.nodes, func(n *node) bool { return n.offer == nil })
	c.nodes, c.launchers = make([]*node, 0, len(old)+len(added)), map[string][]*node{}
	slices.SortFunc(added, byName)
	for _, n := range added {
		at, _ := slices.BinarySearchFunc(old, n, byName)
		c.nodes, old = append(append(c.nodes, old[:at]...), n), old[at:]
	}
	c.nodes = append(c.nodes, old...)
	for i, n := range c.nodes {
		if n.place = i; n.offer.Launcher != nil {
			c.launchers[n.offer.Launcher.UID] = append(c.launchers[n.offer.Launcher.UID], n)
		}
	}
}

func byName(a, b *node) int {
	if order := hostlist.Compare(model.NodeName(a.ID), model.NodeName(b.ID)); order != 0 {
		return order
	}
	return hostlist.Compare(a.ID, b.ID)
}

// inOrder sorts some of the cluster's nodes, and drops repeats.
func inOrder(nodes []*node) []*node {
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.place, b.place) })
	return slices.Compact(nodes)
}

// sooner returns t if it has yet to come and is before next, which may be zero, and otherwise next.
func (c *cluster) sooner(next, t time.Time) time.Time {
	if !t.IsZero() && t.After(c.now) && (next.IsZero() || t.Before(next)) {
		return t
	}
	return next
}

// sameLife reports whether the workers that a seat was given to can still be running on its node.
func (c *cluster) sameLife(seat *model.Seat, n *node) bool {
	return seat.Offer == n.Status.Offer || c.state.Offers[seat.Offer].Life() == n.offer.Life()
}

// hasRanks reports whether a node has had a seat in a plan, which may be nil, during its present life.
func (c *cluster) hasRanks(plan *model.Plan, n *node) bool {
	at, seated := plan.NodeRank(n.ID)
	return seated && c.sameLife(&plan.Seats[at], n)
}
