package agent

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/gossip"
)

// lease is what a node can rely on of its registration. n.mu guards it.
type lease struct {
	started time.Time
	// presence is the latest registration whose inbox has been taken in. It
	// outlasts its session, as the lease may.
	presence *etcdstore.Presence
	endpoint *gossip.Endpoint
}

// rely notes that a registration's inbox has been taken in. Until then its
// lease says nothing of what has become of the node's ranks.
func (n *Node) rely(presence *etcdstore.Presence) {
	n.mu.Lock()
	news := n.lease.presence != presence
	n.lease.presence = presence
	n.mu.Unlock()
	if news {
		n.changed.Notify()
	}
}

// moment describes the node now, for the job with a uid. n.mu must be held.
func (n *Node) moment(uid string) moment {
	m := moment{
		now: time.Now(), started: n.lease.started, leaseEnd: n.lease.started,
		failureTimeout: time.Duration(n.Cluster.FailureTimeout), finished: n.finished(uid),
	}
	if n.lease.presence != nil {
		m.leaseEnd = n.lease.presence.HeldUntil()
	}
	h := n.Holdings[uid]
	m.confirmed = m.leased() && n.presence == n.lease.presence && h != nil && !h.Share.Ended
	return m
}

// reportToPeer answers a peer's ping about the job with a uid.
//
// The leader replaces a silent node only after a roll call, for which every
// other node either answers through etcd or answers a ping. So a node has had no
// part in one if its share has never named one, or for as long as it has had
// neither a lease nor a ping from the leader.
func (n *Node) reportToPeer(uid string) gossip.Report {
	n.mu.RLock()
	defer n.mu.RUnlock()
	h, m := n.Holdings[uid], n.moment(uid)
	report := gossip.Report{Generation: n.latest(uid), Member: h != nil}
	switch {
	case h == nil || h.Share.Ended || n.lease.endpoint == nil:
	case m.confirmed && h.Share.RollCall == 0:
		report.Calm = math.MaxInt64
	default:
		report.Calm = min(m.now.Sub(m.leaseEnd), m.now.Sub(n.lease.endpoint.Leader().Pinged))
	}
	return report
}

// unprotected lists the jobs in which the node could not tell that it is cut off. n.mu must be held.
func (n *Node) unprotected() (uids []string) {
	for uid, c := range n.Pools {
		if c.unprotected {
			uids = append(uids, uid)
		}
	}
	slices.Sort(uids)
	return uids
}

// joinsPools is false only in a benchmark.
var joinsPools = true

// pools keeps a node in the pool of each generation that it holds.
type pools struct {
	*Node
	endpoint *gossip.Endpoint
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// joinPools takes over an endpoint, until Close.
func (n *Node) joinPools(endpoint *gossip.Endpoint) *pools {
	n.mu.Lock()
	n.lease.endpoint = endpoint
	n.mu.Unlock()
	ctx, stop := context.WithCancel(context.Background())
	p := &pools{Node: n, endpoint: endpoint, stop: stop}
	p.running.Go(func() {
		for leave := map[*contact]context.CancelFunc{}; ctx.Err() == nil; {
			changed := n.changed.Next()
			p.match(ctx, leave)
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	})
	return p
}

// match starts a guard for each new generation, and stops those of the old.
func (p *pools) match(ctx context.Context, leave map[*contact]context.CancelFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	flagged := p.unprotected()
	current := map[string]*contact{}
	for uid, h := range p.Holdings {
		if h.Share.Nodes == 1 || !joinsPools {
			continue
		}
		c := p.Pools[uid].follow(time.Now(), &h.Share)
		if current[uid] = c; leave[c] == nil {
			g := &guard{Node: p.Node, endpoint: p.endpoint, share: h.Share, contact: c}
			ctx, cancel := context.WithCancel(ctx)
			leave[c] = cancel
			p.running.Go(func() { g.run(ctx) })
		}
	}
	for uid, c := range p.Pools {
		if stop := leave[c]; stop != nil && current[uid] != c {
			stop()
			delete(leave, c)
		}
	}
	if p.Pools = current; !slices.Equal(flagged, p.unprotected()) {
		p.wakeReporter()
	}
}

// Close leaves the pools and frees the port. A node that goes on after that has
// met another store, in which its ranks are nobody's to give away.
func (p *pools) Close() {
	p.stop()
	p.running.Wait()
	p.mu.Lock()
	for _, c := range p.Pools {
		c.leaderless = true
	}
	p.mu.Unlock()
	_ = p.endpoint.Close()
}
