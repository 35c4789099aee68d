package gossip

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// fullPool is the most nodes that a job puts in one pool.
const fullPool = 32

func join(t *testing.T, e *Endpoint, cfg PoolConfig) *Pool {
	t.Helper()
	pool, err := e.Join(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

// joinRing makes a pool as a plan does: each node is given the address of the next.
func joinRing(t *testing.T, label string, nodes []*Endpoint) (pools []*Pool) {
	for i, e := range nodes {
		pools = append(pools, join(t, e, PoolConfig{Label: label, Size: len(nodes), NodeRank: i, Seed: nodes[(i+1)%len(nodes)].Addr()}))
	}
	return pools
}

func (n *network) nodes(count int) (nodes []*Endpoint) {
	for i := range count {
		nodes = append(nodes, n.start(Config{Name: fmt.Sprint("node ", i)}))
	}
	return nodes
}

func all(pools []*Pool, holds func(*Pool) bool) func() bool {
	return func() bool { return !slices.ContainsFunc(pools, func(p *Pool) bool { return !holds(p) }) }
}

func allKnow(pools []*Pool) func() bool {
	return all(pools, func(p *Pool) bool { return len(p.Peers()) == len(pools)-1 && p.list.NumMembers() == len(pools) })
}

func TestFullPoolFormsQuicklyAndThenCostsLittle(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		nodes := n.nodes(fullPool)
		pools := joinRing(t, "job", nodes)
		within(t, 2*time.Second, "the pool forms", allKnow(pools))
		for nodeRank, peer := range pools[0].Peers() {
			if peer != (Peer{Target: nodes[nodeRank].Self()}) {
				t.Errorf("node rank %d is known as %+v", nodeRank, peer)
			}
		}

		sent := func() (total int) {
			for _, to := range nodes {
				total += n.count(route{nodes[0].Addr(), to.Addr(), false}) + n.count(route{nodes[0].Addr(), to.Addr(), true})
			}
			return total
		}
		time.Sleep(30 * time.Second)
		before := sent()
		time.Sleep(time.Minute)
		if got := sent() - before; got > 60 {
			t.Errorf("an idle node sent %d datagrams and connections in a minute", got)
		}
	})
}

func TestJobsShareAPortAndNothingElse(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		nodes := n.nodes(5)
		first, second := joinRing(t, "first", nodes[:3]), joinRing(t, "second", nodes[1:])
		time.Sleep(2 * time.Minute)
		if !allKnow(first)() || !allKnow(second)() || second[0].Peers()[3].Target != nodes[4].Self() {
			t.Errorf("one node's pools have %v and %v", first[1].Peers(), second[0].Peers())
		}
	})
}

func TestPoolRemembersItsPeersThroughAPartitionAndHeals(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		nodes := n.nodes(6)
		pools := joinRing(t, "job", nodes)
		within(t, time.Second, "the pool forms", allKnow(pools))
		middle := nodes[3].Addr().Port()
		n.cut(func(r route) bool { return r.from.Port() < middle != (r.to.Port() < middle) })
		time.Sleep(10 * time.Minute)
		if !all(pools, func(p *Pool) bool { return len(p.Peers()) == 5 && p.list.NumMembers() == 3 })() {
			t.Fatalf("in the partition a node knows %v, and has %d alive", pools[0].Peers(), pools[0].list.NumMembers())
		}
		n.heal()
		within(t, 2*time.Minute, "the pool is whole again", allKnow(pools))
	})
}

func TestRestartedNodeIsFoundAtItsNewAddress(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		nodes := n.nodes(3)
		pools := joinRing(t, "job", nodes)
		within(t, time.Second, "the pool forms", allKnow(pools))
		_ = nodes[0].Close()
		restarted := n.start(Config{Name: nodes[0].cfg.Name})
		cfg := pools[0].cfg
		cfg.Known = pools[0].Peers()
		join(t, restarted, cfg)
		within(t, time.Second, "the peers have the new address", all(pools[1:], func(p *Pool) bool { return p.Peers()[0].Target == restarted.Self() }))
		time.Sleep(time.Minute)
		if got := pools[1].lacking(); got.IsValid() {
			t.Errorf("the end of the old entry has a peer calling on %v", got)
		}
	})
}

func TestNodeThatFinishesAndLeavesIsKnownToHaveFinished(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		nodes := n.nodes(8)
		pools := joinRing(t, "job", nodes)
		within(t, time.Second, "the pool forms", allKnow(pools))
		pools[0].Finish()
		time.Sleep(time.Millisecond)
		_ = nodes[0].Close()
		time.Sleep(5 * time.Minute)
		if !all(pools[1:], func(p *Pool) bool { return p.Peers()[0].Finished && !p.Peers()[p.cfg.NodeRank%7+1].Finished })() {
			t.Errorf("a peer has %v", pools[1].Peers())
		}
	})
}

func TestPoolTurnsAwayAnotherSecret(t *testing.T) {
	t.Parallel()
	insider, outsider := startOnLoopback(t, Config{Name: "insider", Key: testKey}), startOnLoopback(t, Config{Name: "outsider"})
	pools := joinRing(t, "job", []*Endpoint{insider, outsider})
	if _, err := pools[1].list.Join([]string{insider.Addr().String()}); err == nil || len(pools[0].Peers()) > 0 {
		t.Errorf("the outsider's call gave %v, and the insider knows %v", err, pools[0].Peers())
	}
}
