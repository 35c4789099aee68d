package agent

import (
	"time"

	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/model"
)

// The leader gives a node's ranks away no sooner than 0.8 s after its lease has
// expired, which is how long it takes to find the node silent. If the node still
// answered then, the leader waits for a failure timeout from its last answer, as
// a new leader does from its election. The times here keep the node ahead of both.
const (
	// quickPace is the time between rounds of pings around the lease's end. With
	// the 0.65 s that a round can take, a cut is known within 0.75 s.
	quickPace = 100 * time.Millisecond
	slowPace  = time.Second
	// firstVerdict is how long after the lease's end a round has certainly finished.
	firstVerdict = 750 * time.Millisecond

	// restartLimit is how long a peer that refuses its port counts as heard. Its
	// machine is in reach, and its agent may be restarting. But a firewall can
	// refuse too, and the leader gives up on a node that has refused for a minute.
	restartLimit = 45 * time.Second

	// settleTime is how long a node must be back in touch before a pause can end.
	// The leader may have found it silent just before, and is then about to act on that.
	settleTime = 1500 * time.Millisecond

	// fairTime is how long a node tries to reach its peers before it says that it cannot.
	fairTime = 10 * time.Second
)

// cutOff reports whether a job's workers must be paused, because their ranks may
// be given away or may have been. It is worked out from the clock, so that it is
// right at once in an agent that has been frozen. n.mu must be held.
func (n *Node) cutOff(uid string) bool {
	h, c := n.Holdings[uid], n.Pools[uid]
	return h != nil && c != nil && c.Generation == h.Share.Generation && c.cutOff(n.moment(uid))
}

// vouchedFor reports whether a job's other nodes have just ruled out that this
// one's ranks were given away, so that its workers may resume without the
// store's word. n.mu must be held.
func (n *Node) vouchedFor(uid string) bool {
	c := n.Pools[uid]
	return c != nil && time.Since(c.cleared) < firstVerdict
}

// A moment is all that the decision needs to know of the node itself.
type moment struct {
	// started is when the agent did.
	now, started time.Time
	// leaseEnd is the earliest that the lease can expire, or started if the agent has had none.
	leaseEnd       time.Time
	failureTimeout time.Duration
	// finished is whether the node's workers have all exited 0.
	finished bool
	// confirmed is whether the node is registered, and its inbox has the generation going on.
	confirmed bool
}

func (m moment) leased() bool { return m.now.Before(m.leaseEnd) }

// overdue is when a renewal should long have been granted. They are sent with three fifths of the lease left.
func (m moment) overdue() time.Time { return m.leaseEnd.Add(-m.failureTimeout * 2 / 5) }

// pace is the time between rounds of pings, once a renewal is overdue.
func (m moment) pace() time.Duration {
	if m.now.Before(m.leaseEnd.Add(m.failureTimeout)) {
		return quickPace
	}
	return min(m.failureTimeout/3, slowPace)
}

// A round is one ping to each of a node's peers.
type round struct {
	began time.Time
	// peers and replies are by node rank.
	peers   map[int]gossip.Peer
	replies map[int]gossip.Reply
	// host is what came of a ping to the coordinator, if that is a hosted one.
	host model.Reach
}

// contact is what a node knows of its place in one generation of a job. Its
// methods decide, and do no I/O. The exported fields outlast a restart.
type contact struct {
	Generation int64 `json:"generation"`
	Nodes      int   `json:"nodes"`
	// Peers are by node rank.
	Peers map[int]gossip.Peer `json:"peers,omitempty"`
	// Reached is the latest generation in which a quorum answered. While it is 0
	// silence means nothing, since a firewall may be all that is wrong.
	Reached int64 `json:"reached,omitempty"`
	// Paused is set during a pause, to when the ranks were last known to be safe.
	Paused time.Time `json:"paused,omitzero"`

	// advanced is when the agent last looked at the clock, which it does at least at the pace of its rounds.
	advanced time.Time
	// checked is when the latest round began, and heard when the latest did that found a quorum.
	checked, heard time.Time
	// outnumbered and superseded say what that round found: no quorum, or a later generation.
	outnumbered, superseded bool
	// refusing says since when each peer has refused its port.
	refusing map[int]time.Time
	// In a pause, back is since when the inbox has confirmed the node's ranks, and
	// vouched since when its peers have. cleared is when they last ended a pause.
	back, vouched, cleared time.Time
	// leaderless is set while nobody is left who could give ranks away.
	leaderless  bool
	unprotected bool
}

// follow returns the contact for a share's generation, given an earlier one or nil.
// Survivors keep their node ranks, so until its new pool has formed a node relies on the old.
func (c *contact) follow(now time.Time, share *model.Share) *contact {
	if c != nil && c.Generation == share.Generation {
		return c
	}
	next := &contact{Generation: share.Generation, Nodes: share.Nodes, Peers: map[int]gossip.Peer{}, advanced: now}
	if c != nil && share.Pool.Size > 0 {
		next.Reached = c.Reached
	}
	if c != nil && c.Nodes == share.Nodes {
		for nodeRank, peer := range c.Peers {
			next.Peers[nodeRank] = gossip.Peer{Target: peer.Target}
		}
		delete(next.Peers, share.NodeRank)
	}
	return next
}

func (c *contact) paused() bool { return !c.Paused.IsZero() }

// cutOff is the decision.
func (c *contact) cutOff(m moment) bool {
	switch {
	case c.paused():
		return true
	case m.leased(), m.finished:
		return false
	case c.superseded:
		return true
	case c.Reached == 0, c.leaderless:
		return false
	}
	return c.outnumbered || c.frozen(m)
}

// frozen reports whether the agent itself has not been running while it had no
// lease, so that the leader may have found it silent. A supervisor pauses by
// itself after no less time, and this way the peers can end that pause too.
func (c *contact) frozen(m moment) bool {
	if c.advanced.IsZero() {
		return m.now.Sub(m.started) > m.failureTimeout+firstVerdict
	}
	return m.now.Sub(m.leaseEnd) > firstVerdict && m.now.Sub(c.advanced) > m.failureTimeout*9/20
}

// advance begins a pause if one is due, and ends one once the node has been back for a while.
func (c *contact) advance(m moment) {
	if !c.paused() && c.cutOff(m) {
		c.Paused = m.leaseEnd
		if c.heard.After(c.Paused) {
			c.Paused = c.heard
		}
	}
	c.advanced = m.now
	if settled(&c.back, m.now, c.paused() && m.confirmed) {
		c.Paused = time.Time{}
	}
	if m.now.Before(m.overdue()) {
		c.outnumbered, c.leaderless, c.refusing = false, false, nil
	}
}

// take counts a finished round.
//
// Hearing the job again does not end a pause, since the leader may have replaced
// the node meanwhile, and its peers need not know. But the leader can do that
// only after hearing from half of the job. So the pause ends if a quorum of the
// whole pool can each rule out, for all of its length, having had a part in that.
func (c *contact) take(m moment, share *model.Share, r round) {
	if r.began.Before(c.checked) {
		return
	}
	answered, excused, finished, vouching := 1, 0, 0, 1
	refusing := map[int]time.Time{}
	for nodeRank, peer := range r.peers {
		reply := r.replies[nodeRank]
		c.superseded = c.superseded || reply.Generation > c.Generation
		if reply.Member && reply.Generation == c.Generation && c.paused() && reply.Calm >= m.now.Sub(c.Paused) {
			vouching++
		}
		switch {
		case peer.Finished:
			finished++
		case reply.Reach == model.Answers && (reply.Member || reply.Generation < c.Generation):
			answered++ // one whose share is late is on this side of any cut too
		case reply.Reach == model.Refuses:
			if refusing[nodeRank] = c.refusing[nodeRank]; refusing[nodeRank].IsZero() {
				refusing[nodeRank] = r.began
			}
			if m.now.Sub(refusing[nodeRank]) < restartLimit {
				excused++
			}
		}
	}
	quorum := share.Quorum(finished)
	c.checked, c.refusing, c.outnumbered = r.began, refusing, answered+excused < quorum
	c.leaderless = c.leaderless || r.host == model.Refuses
	if answered >= quorum {
		c.Reached, c.unprotected = c.Generation, false
	}
	if !c.outnumbered && !c.superseded {
		c.heard = r.began
	}
	if settled(&c.vouched, r.began, !c.superseded && vouching >= share.Quorum(0)) {
		c.Paused, c.cleared = time.Time{}, m.now
	}
}

// settled notes in since when a condition began to hold, and reports whether it has held for settleTime.
func settled(since *time.Time, now time.Time, holds bool) bool {
	if !holds {
		*since = time.Time{}
	} else if since.IsZero() {
		*since = now
	}
	return holds && now.Sub(*since) >= settleTime
}

// giveUp records that the node has had a fair time, and a lease, and has not reached its peers.
func (c *contact) giveUp() { c.Reached, c.unprotected = 0, true }
