package gossip

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

func TestPingAcrossCuts(t *testing.T) {
	type cut func(r route, leader, node netip.AddrPort) bool
	for name, tc := range map[string]struct {
		drops cut
		want  model.Reach
	}{
		"no cut": {func(route, netip.AddrPort, netip.AddrPort) bool { return false }, model.Answers},
		"leader to node": {func(r route, w, n netip.AddrPort) bool {
			return r.from == w && r.to == n
		}, model.Answers},
		"node to leader": {func(r route, w, n netip.AddrPort) bool {
			return r.from == n && r.to == w
		}, model.Answers},
		"both ways": {func(r route, w, n netip.AddrPort) bool {
			return r.from == w && r.to == n || r.from == n && r.to == w
		}, model.Answers},
		"all datagrams":     {func(r route, _, _ netip.AddrPort) bool { return !r.tcp }, model.Answers},
		"all into the node": {func(r route, _, n netip.AddrPort) bool { return r.to == n }, model.Silent},
		"all from the node": {func(r route, _, n netip.AddrPort) bool { return r.from == n }, model.Silent},
		"all to the leader": {func(r route, w, _ netip.AddrPort) bool { return r.to == w }, model.Silent},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, n *network) {
				w, endpoints := n.cluster(4)
				time.Sleep(settling)
				n.cut(func(r route) bool { return tc.drops(r, endpoints[0].Addr(), endpoints[1].Addr()) })
				began := time.Now()
				got := pingNow(t, w, "node1", time.Second)
				if got.Reach != tc.want || !got.Worked || !got.At.Equal(began) {
					t.Errorf("got %+v, want %v as of %v, having worked", got, tc.want, began)
				}
			})
		})
	}
}

func TestHealthyNodeCostsOneRoundTrip(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		_, endpoints := n.cluster(2)
		time.Sleep(sweepInterval - time.Millisecond)
		w, node, peer := endpoints[0].Addr(), endpoints[1].Addr(), endpoints[2].Addr()
		for r, want := range map[route]int{{w, node, false}: 1, {node, w, false}: 1, {w, node, true}: 0, {peer, node, false}: 0} {
			if got := n.count(r); got != want {
				t.Errorf("%+v was used %d times, want %d", r, got, want)
			}
		}
	})
}

func TestRefusalIsKnownInMilliseconds(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(2)
		time.Sleep(settling)
		_ = endpoints[1].Close()
		if got := pingNow(t, w, "node1", 20*time.Millisecond); got.Reach != model.Refuses {
			t.Errorf("got %v, want refuses", got.Reach)
		}
	})
}

func TestRelayedAnswerOutweighsRefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := replies{name: "node1", datagrams: make(chan message, 1), stream: make(chan Reply, 1)}
		in.stream <- Reply{Reach: model.Refuses}
		time.AfterFunc(refusalGrace/2, func() { in.datagrams <- message{Name: []byte("node1"), Relayed: true} })
		if got := in.await(t.Context(), roundTime); got != (Reply{Reach: model.Answers}) {
			t.Errorf("got %+v, want an indirect answer", got)
		}
	})
}

func TestStrangerAtTheAddress(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(2)
		time.Sleep(settling)
		addr := endpoints[1].Addr()
		_ = endpoints[1].Close()
		n.start(Config{Name: "stranger", Bind: addr})

		if got := pingNow(t, w, "node1", time.Millisecond); got.Reach != model.Refuses {
			t.Errorf("pinged directly: got %v, want refuses", got.Reach)
		}

		time.Sleep(time.Millisecond)
		n.cut(func(r route) bool { return r.from == endpoints[0].Addr() && r.to == addr })
		if got := pingNow(t, w, "node1", time.Second); got.Reach != model.Silent {
			t.Errorf("pinged through peers: got %v, want silent", got.Reach)
		}
	})
}

func TestAnswerToAnotherPingIsIgnored(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(1)
		time.Sleep(settling)
		n.cut(func(r route) bool { return r.to == endpoints[1].Addr() })
		time.AfterFunc(100*time.Millisecond, func() {
			endpoints[1].send(endpoints[0].Addr(), endpoints[1].answer(message{Nonce: "earlier"}))
		})
		if got := pingNow(t, w, "node1", time.Second); got.Reach != model.Silent {
			t.Errorf("got %v, want silent", got.Reach)
		}
	})
}

func TestStarvedSenderPingsAgain(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		sender, node := n.start(Config{Name: "sender"}), n.start(Config{Name: "node"})
		starved := ping{Target: node.Self(), rounds: leaderRounds, relays: func() []netip.AddrPort { time.Sleep(lateness); return nil }}

		n.isolate(node)
		if got := sender.ping(t.Context(), starved); got.Reach != model.Silent {
			t.Errorf("starved for good: got %v, want silent in the end", got.Reach)
		}
		time.AfterFunc(3*time.Second, n.heal)
		if got := sender.ping(t.Context(), starved); got.Reach != model.Answers {
			t.Errorf("got %v, want answers", got.Reach)
		}
	})
}

func TestPeerIsToldOfItsJobAndIsNotTakenForTheLeader(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		node := n.start(Config{Name: "node", Report: func(job string) Report { return Report{Generation: int64(len(job)), Member: true} }})
		peer, host := n.start(Config{Name: "peer"}), n.start(Config{Name: "host", Hosted: true})
		before := node.Leader()
		time.Sleep(settling)
		if got := peer.PingPeer(t.Context(), node.Self(), "job"); got.Report != (Report{Generation: 3, Member: true}) || node.Leader() != before {
			t.Errorf("a peer got %+v, and left the node with %+v", got, node.Leader())
		}

		watch(t, host.Pinger(), node)
		synctest.Wait()
		if got := node.Leader(); got.Host != host.Self() || !got.Pinged.Equal(time.Now()) {
			t.Errorf("the leader's ping left the node with %+v", got)
		}
	})
}

func TestPeerFindsSilenceBeforeTheLeader(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		w, endpoints := n.cluster(2)
		time.Sleep(settling)
		n.isolate(endpoints[1])
		began := time.Now()
		reply := endpoints[1].PingPeer(t.Context(), endpoints[2].Self(), "job")
		peer := time.Since(began)
		pingNow(t, w, "node1", time.Second)
		// Agents count on these two times.
		if leader := time.Since(began) - peer; reply.Reach != model.Silent || peer > 650*time.Millisecond || leader < 800*time.Millisecond {
			t.Errorf("the peer found %v after %v, and the leader took %v", reply.Reach, peer, leader)
		}
	})
}
