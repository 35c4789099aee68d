package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// restartAllowance is how long a daemon's workers are presumed alive while its
// machine refuses connections to the agent's port.
const restartAllowance = time.Minute

// Reach is what came of asking after a node over gossip.
type Reach int

// The outcomes of an ask.
const (
	Unasked Reach = iota
	Answers
	Refuses // the machine is up, and the agent's process is not
	Silent
)

// Sighting is gossip's latest word on a node.
type Sighting struct {
	Reach Reach
	// At is when the latest ask began, and Since when Reach last changed.
	At, Since time.Time
	// Worked is whether the node has answered at all since it registered.
	Worked bool
}

// standing is what the two witnesses add up to.
type standing int

const (
	present    standing = iota // holds its lease, and gossip has nothing against it
	doubted                    // holds its lease, and has just gone silent
	suspect                    // holds its lease, and has been silent for longer than a lease lasts
	asking                     // no lease, and too early to say
	detached                   // no lease, but answers
	restarting                 // a daemon whose machine refuses connections
	silent                     // no lease and no answer: lost, unless the coordinator is the one cut off
	gone                       // certainly lost
)

// answering reports whether a standing shows that the coordinator can reach the node's machine.
func (s standing) answering() bool { return s != doubted && s != asking && s != silent }

// node is a node as one step sees it.
type node struct {
	*model.Node
	offer    *model.Offer
	sighting Sighting
	standing standing
	reason   string
	drained  bool
	// awaited is set by a job that is finishing, and keeps the silent node's ranks for it.
	awaited bool
	// shielded and condemned are set by the jobs of a silent node that keep it, or give it up.
	shielded, condemned bool
	// undecided is set while one of its jobs has yet to show, by a roll call, that the silence is the node's.
	undecided bool
	// orders is the node's PortOrders as this step leaves them.
	orders model.PortOrders
}

// lost is final only once the node's jobs have been stepped.
func (n *node) lost() bool {
	return n.standing == gone || n.standing == silent && (n.condemned || !n.shielded)
}

// absence is what a planner remembers of a node that has no lease.
type absence struct {
	since    time.Time // when the lease was found to have expired
	answered time.Time // when it was last known to be there since
}

func (s *step) judgeNodes(sight func(name string) Sighting) {
	s.sortNodes()
	backing := make([]node, len(s.order))
	s.nodes, s.byID = make([]*node, 0, len(s.order)), make(map[string]*node, len(s.order))
	for i, id := range s.order {
		n := &backing[i]
		n.Node = s.state.Nodes[id]
		if n.offer = s.state.Offer(n.Node); n.offer == nil {
			continue
		}
		n.orders, n.drained = n.Orders, n.Drained || n.offer.Launcher != nil && s.state.Drained(n.Node)
		if n.offer.Gossip != "" {
			n.sighting = sight(n.offer.GossipName())
		}
		s.judge(n)
		s.nodes, s.byID[id] = append(s.nodes, n), n
	}
}

// sortNodes brings the remembered order up to date, which is cheap when it already is.
func (s *step) sortNodes() {
	known := func(id string) bool { return s.state.Nodes[id] != nil }
	s.order = slices.DeleteFunc(s.order, func(id string) bool { return !known(id) })
	if len(s.order) != len(s.state.Nodes) {
		s.order = slices.SortedFunc(maps.Keys(s.state.Nodes), func(a, b string) int {
			if order := hostlist.Compare(model.NodeName(a), model.NodeName(b)); order != 0 {
				return order
			}
			return hostlist.Compare(a, b)
		})
	}
	maps.DeleteFunc(s.absences, func(id string, _ *absence) bool { return !known(id) || s.state.Nodes[id].Alive })
}

func (s *step) judge(n *node) {
	switch {
	case n.Status.Left:
		n.standing, n.reason = gone, "its launcher left"
	case n.Alive:
		s.judgeLeased(n)
	default:
		s.judgeExpired(n)
	}
	if n.standing != present && n.standing != gone && n.Verdict.State != api.Lost {
		s.ask(n)
	}
}

// judgeLeased believes gossip only where it has worked: elsewhere a firewall may be what answers.
func (s *step) judgeLeased(n *node) {
	seen := n.sighting
	switch {
	case !seen.Worked || seen.Reach == Answers:
		n.standing = present
	case seen.Reach == Refuses && (n.offer.Launcher != nil || s.until(seen.Since.Add(restartAllowance))):
		s.judgeRefusing(n)
	case s.until(seen.Since.Add(s.FailureTimeout)):
		n.standing, n.reason = doubted, "it has stopped answering over gossip"
	default:
		n.standing, n.reason = suspect, "it holds its lease, but does not answer over gossip"
	}
}

func (s *step) judgeExpired(n *node) {
	a := s.absences[n.ID]
	if a == nil {
		a = &absence{since: s.now}
		s.absences[n.ID] = a
	}
	seen := n.sighting
	fresh := seen.Reach != Unasked && !seen.At.Before(a.since)
	switch {
	case fresh && seen.Reach == Answers:
		n.standing, n.reason, a.answered = detached, "its lease has expired, but it answers over gossip", s.now
	case n.Verdict.State == api.Lost:
		n.standing, n.reason, n.condemned = silent, n.Verdict.Reason, true
		if fresh && seen.Reach == Refuses && s.pinged(n) {
			n.standing = gone
		}
	case fresh && seen.Reach == Refuses && s.pinged(n):
		a.answered = s.now
		s.judgeRefusing(n)
	case fresh && seen.Reach == Refuses && n.offer.Launcher == nil && s.until(seen.Since.Add(restartAllowance)):
		s.judgeRefusing(n) // which can only keep its ranks
	case !fresh && n.offer.Gossip != "",
		// A new leader cannot know how long the node has had to find etcd again.
		s.until(s.began.Add(s.FailureTimeout)),
		s.until(a.answered.Add(s.FailureTimeout)):
		n.standing, n.reason = asking, "its lease has expired"
	case seen.Worked:
		n.standing, n.reason = silent, "its lease has expired, and it does not answer over gossip"
	default:
		n.standing, n.reason = silent, "its lease has expired, and gossip has not reached it"
	}
}

// pinged reports whether a node has ever answered a ping. Only then does a refused
// connection show that its process is gone, and not that a firewall rejects the port.
// A new leader learns it from the heads of the node's jobs, unless the node has
// since been seen to keep its lease without answering.
func (s *step) pinged(n *node) bool {
	if n.sighting.Worked || n.Verdict.LeaseOnly {
		return n.sighting.Worked
	}
	for uid, share := range n.Shares {
		plan := s.state.Plan(uid)
		if at, seated := plan.NodeRank(n.ID); seated && s.state.Heads[share.Job].Pinged && s.state.Offers[plan.Seats[at].Offer].Life() == n.offer.Life() {
			return true
		}
	}
	return false
}

// judgeRefusing knows that the process is gone. A launcher takes its workers with it; a daemon does not.
func (s *step) judgeRefusing(n *node) {
	switch {
	case n.offer.Launcher != nil:
		n.standing, n.reason = gone, "its launcher has died"
	case s.until(n.sighting.Since.Add(restartAllowance)):
		n.standing, n.reason = restarting, "its agent is not running"
	default:
		n.standing, n.reason = gone, "its agent has not been running for a minute"
	}
}

func (s *step) ask(n *node) {
	if n.offer.Gossip != "" {
		s.Ask = append(s.Ask, n.offer.GossipName())
	}
}
