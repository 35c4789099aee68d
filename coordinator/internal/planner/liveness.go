package planner

import (
	"cmp"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// restartAllowance is how long a daemon's workers are presumed alive while its
// machine refuses connections to the agent's port.
const restartAllowance = time.Minute

// liveness is what a node's lease and its pings add up to.
type liveness uint8

const (
	present    liveness = iota // holds its lease, and gossip has nothing against it
	doubted                    // holds its lease, and has just gone silent
	suspect                    // holds its lease, and has been silent for longer than a lease lasts
	asking                     // no lease, and too early to say
	detached                   // no lease, but answers
	restarting                 // a daemon whose machine refuses connections
	silent                     // no lease and no answer: lost, unless the coordinator is the one cut off
	gone                       // certainly lost
)

// answering reports whether the coordinator can reach the node's machine.
func (s liveness) answering() bool { return s != doubted && s != asking && s != silent }

// following reports whether a node can be counted on to read its inbox, whatever gossip says of it.
func (s liveness) following() bool { return s == present || s == suspect }

// away reports whether nothing shows that the node's agent is running.
func (s liveness) away() bool { return s == silent || s == gone }

// finding is a node's liveness, and the evidence for it.
type finding struct {
	liveness liveness
	evidence string
}

var (
	allWell      = finding{liveness: present}
	justQuiet    = finding{doubted, "it has stopped answering over gossip"}
	longQuiet    = finding{suspect, "it holds its lease, but does not answer over gossip"}
	justExpired  = finding{asking, "its lease has expired"}
	onlyAnswers  = finding{detached, "its lease has expired, but it answers over gossip"}
	agentStopped = finding{restarting, "its agent is not running"}
	noSign       = finding{silent, "its lease has expired, and it does not answer over gossip"}
	neverReached = finding{silent, "its lease has expired, and gossip has not reached it"}
	launcherLeft = finding{gone, "its launcher left"}
	launcherDied = finding{gone, "its launcher has died"}
	agentGone    = finding{gone, "its agent has not been running for a minute"}
)

// judgeLeased returns the finding on a node that holds its lease, and until when
// it stands. It believes gossip only where that has worked.
func (c *cluster) judgeLeased(n *node) (finding, time.Time) {
	seen := n.sighting
	if !seen.Worked || seen.Reach == model.Answers {
		return allWell, time.Time{}
	}
	if found, until := c.judgeRefusal(n); seen.Reach == model.Refuses && found != agentGone {
		return found, until
	}
	if until := seen.Since.Add(c.FailureTimeout); c.now.Before(until) {
		return justQuiet, until
	}
	return longQuiet, time.Time{}
}

// judgeRefusal takes a node's process to have ended. A launcher takes its workers with it; a daemon does not.
func (c *cluster) judgeRefusal(n *node) (finding, time.Time) {
	if n.offer.Launcher != nil {
		return launcherDied, time.Time{}
	}
	if until := n.sighting.Since.Add(restartAllowance); c.now.Before(until) {
		return agentStopped, until
	}
	return agentGone, time.Time{}
}

// absence is what a planner remembers of a node that has no lease.
type absence struct {
	since    time.Time // when the lease was found to have expired
	answered time.Time // when its machine was last known to be there since
}

// absenceAfter adds a node's latest sighting to what was known of its absence.
func (c *cluster) absenceAfter(a absence, n *node) absence {
	a.since = cmp.Or(a.since, c.now)
	if reach := a.reach(n); reach == model.Answers || reach == model.Refuses && c.pinged(n) {
		a.answered = c.now
	}
	return a
}

// reach is what came of a ping since the lease expired. An older one says nothing of why it has.
func (a absence) reach(n *node) model.Reach {
	if n.sighting.At.Before(a.since) {
		return model.Unasked
	}
	return n.sighting.Reach
}

// judgeExpired is judgeLeased for a node with no lease.
func (c *cluster) judgeExpired(n *node, a absence) (finding, time.Time) {
	reach := a.reach(n)
	switch {
	case reach == model.Answers:
		return onlyAnswers, time.Time{}
	case n.Verdict.State == api.Lost && reach == model.Refuses && c.pinged(n):
		return finding{gone, n.Verdict.Reason}, time.Time{}
	case n.Verdict.State == api.Lost:
		return finding{silent, n.Verdict.Reason}, time.Time{}
	case reach == model.Unasked && n.offer.Gossip != "":
		return justExpired, time.Time{}
	case reach == model.Refuses:
		// A refusal that may be a firewall's can let a node keep its ranks, but never prove it dead.
		if found, until := c.judgeRefusal(n); found.liveness != gone || c.pinged(n) {
			return found, until
		}
	}
	// A new leader cannot know how long the node has had to find etcd again.
	for _, from := range []time.Time{c.termBegan, a.answered} {
		if until := from.Add(c.FailureTimeout); c.now.Before(until) {
			return justExpired, until
		}
	}
	if n.sighting.Worked {
		return noSign, time.Time{}
	}
	return neverReached, time.Time{}
}

// pinged reports whether a node has ever answered a ping. Only then does a refused
// connection show that its process is gone, and not that a firewall rejects the port.
// A new leader learns it from the heads of the node's jobs, unless the node has
// since been seen to keep its lease without answering.
func (c *cluster) pinged(n *node) bool {
	if n.sighting.Worked || n.Verdict.LeaseOnly {
		return n.sighting.Worked
	}
	for uid, share := range n.Shares {
		if head := c.state.Heads[share.Job]; head != nil && head.Pinged && c.hasRanks(c.state.Plan(uid), n) {
			return true
		}
	}
	return false
}

// seenSince reports whether gossip has heard from a node since a time, or has no say about it.
func (n *node) seenSince(t time.Time) bool {
	if !n.sighting.Worked {
		return true
	}
	seen := n.latestSighting()
	return seen.Reach == model.Answers && !seen.At.Before(t)
}

// inDoubt reports whether a node is neither well nor known to be lost.
func (n *node) inDoubt() bool {
	return n.liveness != present && n.liveness != gone && n.Verdict.State != api.Lost
}
