package agent

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/model"
)

// joinDelay lets the workers of a restarted job have their assignments before its pool takes any time.
const joinDelay = 50 * time.Millisecond

// A guard watches over one generation of a job: it keeps the node in the pool,
// pings the peers when that matters, and feeds what it finds to the contact.
// While the lease is renewed in time it sends nothing.
type guard struct {
	*Node
	endpoint *gossip.Endpoint
	share    model.Share
	contact  *contact // guarded by mu

	pool *gossip.Pool // nil if the share names none
	// began is when the guard did, and pinged when the latest round did.
	began, pinged time.Time
}

func (g *guard) run(ctx context.Context) {
	var pinging sync.WaitGroup
	defer pinging.Wait()
	g.began = time.Now()
	var peersChanged <-chan struct{}
	if g.pool = g.join(ctx); g.pool != nil {
		peersChanged = g.pool.Changed()
	}
	rounds := make(chan *round)
	for finished := (*round)(nil); ctx.Err() == nil; {
		changed := g.changed.Next()
		m, pace, due := g.step(finished)
		// Rounds overlap, so that one dead peer does not slow the news of a cut.
		if pace != 0 && m.now.Sub(g.pinged) >= pace {
			g.pinged = m.now
			pinging.Go(func() { g.ping(ctx, rounds) })
		}
		if pace != 0 {
			due = min(due, time.Until(g.pinged.Add(pace)))
		}

		finished = nil
		select {
		case finished = <-rounds:
		case <-peersChanged:
			g.pinged = time.Time{}
		case <-changed:
		case <-time.After(due):
		case <-ctx.Done():
		}
	}
}

// join enters the generation's pool. Its label keeps a node that has been replaced out of its successor's.
func (g *guard) join(ctx context.Context) *gossip.Pool {
	s := &g.share
	seed, err := netip.ParseAddrPort(s.Pool.Seed)
	if err != nil || s.Generation > 1 && !await.Sleep(ctx, joinDelay) {
		return nil
	}
	g.mu.RLock()
	known := g.contact.Peers
	g.mu.RUnlock()
	pool, err := g.endpoint.Join(ctx, gossip.PoolConfig{
		Label: fmt.Sprint(s.UID, "/", s.Generation, "/", s.Pool.Index), Size: s.Pool.Size, NodeRank: s.NodeRank, Seed: seed, Known: known,
	})
	if err != nil {
		g.log.Error("this node will not notice if it is cut off from its job", "job", s.Job, "error", err)
	}
	return pool
}

// step brings the contact up to date, with a round if one has finished. It returns
// the time between rounds, or 0 if none is needed, and how soon to step again.
func (g *guard) step(finished *round) (m moment, pace, due time.Duration) {
	g.update(func(c *contact) {
		m = g.moment(g.share.UID)
		c.advance(m) // first, so that a round's good news cannot hide that the agent was frozen
		if finished != nil {
			c.take(m, &g.share, *finished)
			c.advance(m)
		}
		if g.pool != nil {
			c.Peers = g.pool.Peers()
		}
		proven := c.Reached == c.Generation
		if !proven && m.leased() && m.now.Sub(g.began) >= fairTime {
			c.giveUp()
		}

		switch due = slowPace; {
		case g.pool == nil:
		case !m.now.Before(m.overdue()):
			if pace = m.pace(); m.leased() {
				due = m.leaseEnd.Sub(m.now)
			}
		case !proven:
			pace, due = slowPace, m.overdue().Sub(m.now)
		case c.paused():
			due = quickPace
		default:
			due = m.overdue().Sub(m.now)
		}
	})
	if m.finished && g.pool != nil {
		g.pool.Finish()
	}
	return m, pace, due
}

// update changes the contact, and sees to whatever follows from that.
func (g *guard) update(change func(*contact)) {
	g.mu.Lock()
	was := *g.contact
	change(g.contact)
	is := *g.contact
	// Saving waits until the peers are worth having, which spares a write for each one that joins.
	if is.paused() != was.paused() || is.Reached != was.Reached || is.Reached != 0 && !maps.Equal(is.Peers, was.Peers) {
		g.remember()
	}
	g.mu.Unlock()

	if is.paused() != was.paused() {
		g.changed.Notify()
	}
	if is.unprotected != was.unprotected {
		g.wakeReporter()
	}
	switch job := g.share.Job; {
	case is.paused() && !was.paused():
		g.log.Warn("this node is cut off from its job, and its ranks may be given to another", "job", job)
	case was.paused() && !is.paused():
		g.log.Info("this node is back in touch with its job", "job", job)
	case is.unprotected && !was.unprotected:
		g.log.Warn("this node cannot reach its job's other nodes on their gossip ports, so it will not notice if it is cut off, and a lost node is noticed only by its lease",
			"job", job, "own", g.endpoint.Addr().String(), "first_peer", g.share.Pool.Seed)
	}
}

// ping sends a round's result to done.
func (g *guard) ping(ctx context.Context, done chan<- *round) {
	r := &round{began: time.Now(), peers: g.pool.Peers(), replies: map[int]gossip.Reply{}}
	var pings sync.WaitGroup
	var mu sync.Mutex
	for nodeRank, peer := range r.peers {
		pings.Go(func() {
			reply := g.endpoint.PingPeer(ctx, peer.Target, g.share.UID)
			mu.Lock()
			defer mu.Unlock()
			r.replies[nodeRank] = reply
		})
	}
	// The death of a host says nothing of a store that others have too.
	if host := g.endpoint.Leader().Host; host.Addr.IsValid() && !g.cfg.Route.Shared() {
		r.host = g.endpoint.PingPeer(ctx, host, g.share.UID).Reach
	}
	pings.Wait()
	select {
	case done <- r:
	case <-ctx.Done():
	}
}
