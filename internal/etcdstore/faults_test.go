package etcdstore

import (
	"maps"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// daemon registers a node, and returns the way to publish its faults.
func (f *fixture) daemon(name string) (p *Presence, publish func(cleared int64, faults map[string]string)) {
	offer := Seal(&model.Offer{Name: name, BootID: "boot"})
	status := model.Status{Offer: offer.Hash}
	p, _, err := f.Register(f.t.Context(), Registration{StoreID: f.id, Instance: NewID(), TTL: time.Minute, Offer: offer, Status: status})
	must(f.t, err)
	return p, func(cleared int64, faults map[string]string) {
		must(f.t, p.Publish(f.t.Context(), Report{Offer: offer, Status: status, Cleared: cleared, Faults: faults}))
	}
}

func (f *fixture) expectFaults(when, bootID string, want map[string]string) {
	f.t.Helper()
	if got, err := f.Faults(f.t.Context(), "a", bootID); err != nil || !maps.Equal(got, want) {
		f.t.Errorf("%s: the faults are %v, %v, want %v", when, got, err, want)
	}
}

func TestFaultsLastUntilAnUndrainOrAReboot(t *testing.T) {
	f := newFixture(t)
	p, publish := f.daemon("a")
	publish(0, nil)
	if records := f.state().Faults; len(records) > 0 {
		t.Errorf("a healthy node has written %v", records)
	}
	xid, ecc := map[string]string{"GPU-0": "Xid 79"}, map[string]string{"GPU-1": "ECC"}
	publish(0, xid)
	f.expectFaults("once published", "boot", xid)

	must(t, f.Undrain(t.Context(), "a", []string{"a"}))
	publish(0, xid)
	f.expectFaults("after a report that an undrain has overtaken", "boot", nil)
	inbox, err := p.Subscribe(t.Context())
	must(t, err)
	defer inbox.Close()
	publish(inbox.Clear, ecc)
	f.expectFaults("after a report that obeys the undrain", "boot", ecc)

	f.expectFaults("in the next boot", "next", nil)
	if records := f.state().Faults; len(records) > 0 {
		t.Errorf("the next boot has left %v", records)
	}
}

func TestTheOldestFaultsGiveWay(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"b", "c", "a"} {
		_, publish := f.daemon(name)
		publish(0, map[string]string{"GPU-0": "Xid 79"})
	}
	must(t, f.trimFaults(t.Context(), 2))
	if kept := slices.Sorted(maps.Keys(f.state().Faults)); !slices.Equal(kept, []string{"a", "c"}) {
		t.Errorf("the faults of %v are kept", kept)
	}
}

func TestAnUndrainLeavesTheVerdictToTheLeaderAndGoesWithItsNode(t *testing.T) {
	f := newFixture(t)
	term, verdict := f.lead("x"), model.Verdict{State: api.Lost, Losses: 3}
	p, _ := f.daemon("a")
	f.commit(term, &model.Changes{Verdicts: []model.VerdictChange{{Node: "a", Verdict: verdict}}})
	must(t, f.Undrain(t.Context(), "a", []string{"a", "a@forgotten"}))
	state := f.state()
	if n := state.Nodes["a"]; n.Verdict != verdict || n.Undrained != state.Revision {
		t.Errorf("at revision %d the node is %+v", state.Revision, n)
	}

	must(t, p.Leave(t.Context(), model.Status{}))
	must(t, f.Drain(t.Context(), []string{"a"}, ""))
	f.commit(term, &model.Changes{Forget: []model.Removal{{Node: "a", StatusRevision: f.state().Nodes["a"].StatusRevision}}})
	for prefix, want := range map[string]int64{"undrains/": 0, "inbox/": 0, "nodes/": 0, "drains/": 1} {
		resp, err := f.client.Get(t.Context(), f.Prefix()+prefix, clientv3.WithPrefix())
		if err != nil || resp.Count != want {
			t.Errorf("%s has %v, %v, want %d keys", prefix, resp.Kvs, err, want)
		}
	}
}
