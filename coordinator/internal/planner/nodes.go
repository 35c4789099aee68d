package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// cluster is the store, with every node judged, at the time of one step. It never changes.
type cluster struct {
	Config
	now, termBegan time.Time
	state          *model.State
	// nodes has those with an offer, in natural order. A record that holds only a drain is no node.
	nodes []*node
	// recheck is when time alone will next change a node's standing.
	recheck time.Time

	records []node
	index   map[string]int // into records, by id
}

// node is a node as one step sees it. It never changes.
type node struct {
	*model.Node
	finding
	offer    *model.Offer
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

// node returns the node with an id, or nil.
func (c *cluster) node(id string) *node {
	if at, known := c.index[id]; known && c.records[at].offer != nil {
		return &c.records[at]
	}
	return nil
}

func (p *Planner) judgeNodes(now time.Time, state *model.State, sight func(name string) model.Sighting) *cluster {
	p.sortNodes(state.Nodes)
	maps.DeleteFunc(p.absences, func(id string, _ absence) bool { return state.Nodes[id] == nil || state.Nodes[id].Alive })
	c := &cluster{
		Config: p.Config, now: now, termBegan: p.began, state: state,
		nodes: make([]*node, 0, len(p.order)), records: make([]node, len(p.order)), index: p.index,
	}
	evictions := latestEvictions(state)
	for i, id := range p.order {
		n := &c.records[i]
		n.Node = state.Nodes[id]
		if n.offer = state.Offer(n.Node); n.offer == nil {
			continue
		}
		if n.offer.Gossip != "" {
			n.sighting = sight(n.offer.GossipName())
		}
		var until time.Time
		switch {
		case n.Status.Left:
			n.finding = launcherLeft
		case n.Alive:
			n.finding, until = c.judgeLeased(n)
		default:
			absent := c.absenceAfter(p.absences[id], n)
			p.absences[id], n.absentSince = absent, absent.since
			n.finding, until = c.judgeExpired(n, absent)
		}
		if n.Drained || n.offer.Launcher != nil {
			n.drainReason, n.drained = state.Drain(n.Node)
		}
		n.blamed, n.blamedAt = c.blameOf(n, evictions[id])
		n.heldOut = !c.heldUntil(n).IsZero()
		c.nodes, c.recheck = append(c.nodes, n), c.sooner(c.recheck, until)
	}
	return c
}

// sortNodes brings the remembered order up to date, which is cheap when it already is.
func (p *Planner) sortNodes(nodes map[string]*model.Node) {
	p.order = slices.DeleteFunc(p.order, func(id string) bool { return nodes[id] == nil })
	if len(p.order) != len(nodes) {
		p.order = slices.SortedFunc(maps.Keys(nodes), func(a, b string) int {
			if order := hostlist.Compare(model.NodeName(a), model.NodeName(b)); order != 0 {
				return order
			}
			return hostlist.Compare(a, b)
		})
	} else if len(p.order) == len(p.index) {
		return
	}
	p.index = make(map[string]int, len(p.order))
	for i, id := range p.order {
		p.index[id] = i
	}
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
