package agent

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/etcdtest"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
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

func TestASupervisedNodeLearnsOfARestartFromTheHeadAlone(t *testing.T) {
	n, presence := register(t)
	n.supervised = true
	var following sync.WaitGroup
	t.Cleanup(following.Wait)
	following.Go(func() { _ = n.follow(t.Context(), presence, nil) })
	_, err := n.store.PutJob(t.Context(), &model.Job{UID: "u", Spec: api.JobSpec{Name: "j"}}, nil)
	must(t, err)

	ctx, resign := context.WithCancel(t.Context())
	_ = n.store.Stand(ctx, etcdstore.Candidate{Name: "leader", StoreID: n.Cluster.StoreID, TTL: time.Minute}, func(ctx context.Context, term *etcdstore.Term) error {
		defer resign()
		head := model.Head{Job: "j", UID: "u", State: api.Running, Outline: model.Outline{Generation: 1, WorldSize: 2, Nodes: 1, MasterPort: 1001}}
		commit := func() {
			head.Revision, err = term.Commit(ctx, &model.Changes{Jobs: []model.JobChange{{Previous: &head, Head: &head}}})
			must(t, err)
		}
		commit()
		share := &model.Share{Job: "j", UID: "u", Outline: head.Outline, Seat: model.Seat{Node: "a", Offer: n.offer.Hash, Ranks: 2}, Terms: &model.Terms{}}
		_, err := term.Commit(ctx, &model.Changes{Shares: []model.ShareChange{{Node: "a", UID: "u", Share: share}}})
		must(t, err)
		masterPort := func() int {
			if g, _ := n.held(api.JobRef{Name: "j"}); g != nil {
				part, _ := g.Locate("", 0)
				return part.MasterPort
			}
			return 0
		}
		eventually(t, n, "hold the first generation", func() bool { return masterPort() == 1001 })

		head.Ended, head.RollCall = true, 7
		commit()
		eventually(t, n, "stop and answer the roll call", func() bool { return masterPort() == 0 && owed(n).answers["u"] == 7 })

		head.Ended, head.RollCall, head.Generation, head.MasterPort, head.Renews = false, 0, 2, 1002, model.Renewal{Of: 1}
		commit()
		eventually(t, n, "hold the second generation", func() bool { return masterPort() == 1002 })
		return nil
	})
	if serving(t, n) != 2 {
		t.Errorf("it serves generation %d", serving(t, n))
	}
}
