package agent

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/etcdtest"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/model"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// register returns a node that has a lease in a real etcd, and does nothing by itself.
func register(t *testing.T) (*Node, *etcdstore.Presence) {
	store, err := etcdstore.Open(etcdstore.Config{Endpoints: []string{etcdtest.Start(t)}})
	must(t, err)
	t.Cleanup(store.Close)
	n, _ := start(t, "", "boot")
	n.store = store
	n.Cluster.StoreID, err = store.Init(t.Context())
	must(t, err)
	presence, _, err := store.Register(t.Context(), etcdstore.Registration{StoreID: n.Cluster.StoreID, TTL: time.Minute, Offer: n.offer})
	must(t, err)
	return n, presence
}

func eventually(t *testing.T, n *Node, what string, holds func() bool) {
	t.Helper()
	for changed := n.changed.Next(); !holds(); changed = n.changed.Next() {
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatalf("the node never comes to %s", what)
		}
	}
}

// A testLeader writes the head of job j, and the share of node a.
type testLeader struct {
	t    *testing.T
	node *Node
	term *etcdstore.Term
	head model.Head
}

// lead publishes the first generation of a job, with its share, and then plays a term.
func lead(t *testing.T, n *Node, play func(*testLeader)) {
	_, err := n.store.PutJob(t.Context(), &model.Job{UID: "u", Spec: api.JobSpec{Name: "j"}}, nil)
	must(t, err)
	ctx, resign := context.WithCancel(t.Context())
	_ = n.store.Stand(ctx, etcdstore.Candidate{Name: "leader", StoreID: n.Cluster.StoreID, TTL: time.Minute}, func(_ context.Context, term *etcdstore.Term) error {
		defer resign()
		l := &testLeader{t, n, term, model.Head{Job: "j", UID: "u", State: api.Running, Outline: model.Outline{Generation: 1, WorldSize: 2, Nodes: 1, MasterPort: 1001}}}
		l.writeHead()
		l.writeShare()
		play(l)
		return nil
	})
}

func (l *testLeader) writeHead() {
	var err error
	l.head.Revision, err = l.term.Commit(l.t.Context(), &model.Changes{Jobs: []model.JobChange{{Previous: &l.head, Head: &l.head}}})
	must(l.t, err)
}

func (l *testLeader) writeShare() {
	share := &model.Share{
		Job: "j", UID: "u", Outline: l.head.Outline, RollCall: l.head.RollCall,
		Seat: model.Seat{Node: "a", Offer: l.node.offer.Hash, Ranks: 2}, Terms: &model.Terms{},
	}
	_, err := l.term.Commit(l.t.Context(), &model.Changes{Shares: []model.ShareChange{{Node: "a", UID: "u", Share: share}}})
	must(l.t, err)
}

// renew publishes the second generation, in the head alone.
func (l *testLeader) renew() {
	l.head.Ended, l.head.RollCall, l.head.Generation, l.head.MasterPort, l.head.Renews = false, 0, 2, 1002, model.Renewal{Of: 1}
	l.writeHead()
}

func startFollowing(t *testing.T, n *Node, presence *etcdstore.Presence) {
	var following sync.WaitGroup
	t.Cleanup(following.Wait)
	n.setPresence(presence)
	following.Go(func() { _ = n.follow(t.Context(), presence, nil) })
}

func masterPort(n *Node) int {
	if g, _ := n.held(api.JobRef{Name: "j"}); g != nil {
		part, _ := g.Locate("", 0)
		return part.MasterPort
	}
	return 0
}

func TestASupervisedNodeLearnsOfARestartFromTheHeadAlone(t *testing.T) {
	n, presence := register(t)
	n.supervised = true
	startFollowing(t, n, presence)
	lead(t, n, func(l *testLeader) {
		eventually(t, n, "hold the first generation", func() bool { return masterPort(n) == 1001 })

		l.head.Ended, l.head.RollCall = true, 7
		l.writeHead()
		eventually(t, n, "stop and answer the roll call", func() bool { return masterPort(n) == 0 && owed(n).answers["u"] == 7 })

		l.renew()
		eventually(t, n, "hold the second generation", func() bool { return masterPort(n) == 1002 })
	})
	if serving(t, n) != 2 {
		t.Errorf("it serves generation %d", serving(t, n))
	}
}

func TestAShareThatLagsBySeveralHeadsNeverGoesBack(t *testing.T) {
	stored := &model.Share{UID: "u", Revision: 1, Outline: model.Outline{Generation: 1}, RollCall: 7}
	var w jobWatch
	for i, step := range []struct{ generation, rollCall, want int64 }{{1, 8, 8}, {1, 0, 8}, {2, 0, 0}, {2, 9, 9}, {3, 0, 0}} {
		w.head = &model.Head{
			UID: "u", Revision: int64(i + 2), Outline: model.Outline{Generation: step.generation},
			RollCall: step.rollCall, Renews: model.Renewal{Of: step.generation - 1},
		}
		if got := w.renew(stored); got.Generation != step.generation || got.RollCall != step.want {
			t.Errorf("after head %d it has generation %d and roll call %d", i, got.Generation, got.RollCall)
		}
	}

	rewritten := &model.Share{UID: "u", Revision: 7, Outline: model.Outline{Generation: 3}, Released: true}
	w.head.Revision = 8
	if got := w.renew(rewritten); got != rewritten {
		t.Errorf("a share that was written again gave way to %+v", got)
	}
}

// A peer's paused workers resume on the word of nodes that have had no part in a roll call.
func TestANodeThatHasAnsweredARollCallVouchesForNoPausedPeer(t *testing.T) {
	n, presence := register(t)
	n.supervised, n.lease.endpoint = true, &gossip.Endpoint{}
	startFollowing(t, n, presence)
	vouches := func() bool { return n.reportToPeer("u").Calm > 0 }
	lead(t, n, func(l *testLeader) {
		eventually(t, n, "vouch for its peers", vouches)

		l.head.RollCall = 7
		l.writeHead()
		eventually(t, n, "answer the roll call", func() bool { return owed(n).answers["u"] == 7 })

		n.mu.Lock()
		n.watches["j"].head, n.watches["j"].renewed = nil, nil // as when the watch breaks
		n.mu.Unlock()
		n.rereadInbox()
		eventually(t, n, "fall back on its stored share", func() bool { return owed(n).answers["u"] == 0 })
		if vouches() {
			t.Error("it vouches for a peer that the leader may have given up")
		}

		l.renew()
		eventually(t, n, "vouch in the next generation", vouches)
	})
}

func TestANodeThatHasLostItsFolderServesNoShareThatTheHeadHasPassed(t *testing.T) {
	n, presence := register(t)
	lead(t, n, func(l *testLeader) {
		l.renew() // which the node's workers may have had from its last agent
		startFollowing(t, n, presence)
		eventually(t, n, "take its inbox in", func() bool {
			n.mu.RLock()
			defer n.mu.RUnlock()
			return n.lease.presence != nil
		})
		if masterPort(n) != 0 {
			t.Error("it serves the first generation again")
		}
		l.writeShare()
		eventually(t, n, "hold the second generation", func() bool { return masterPort(n) == 1002 })
	})
}
