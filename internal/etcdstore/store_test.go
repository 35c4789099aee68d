package etcdstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/etcdtest"
	"github.com/rankcoord/rankcoord/internal/model"
)

// fixture is a store on a real etcd, with a mirror.
type fixture struct {
	*Store
	t      *testing.T
	id     string
	mirror *Mirror
	tasks  sync.WaitGroup
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	store, err := Open(Config{Endpoints: []string{etcdtest.Start(t)}})
	must(t, err)
	f := &fixture{Store: store, t: t, mirror: store.NewMirror()}
	t.Cleanup(func() { f.tasks.Wait(); store.Close() })
	f.id, err = store.Init(t.Context())
	must(t, err)
	f.tasks.Go(func() { _ = f.mirror.Follow(t.Context()) })
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lead returns a term, which its holder goes on using whatever happens.
func (f *fixture) lead(name string) *Term {
	terms := make(chan *Term)
	f.tasks.Go(func() {
		_ = f.Stand(f.t.Context(), Candidate{Name: name, StoreID: f.id, TTL: time.Minute}, func(_ context.Context, term *Term) error {
			terms <- term
			<-f.t.Context().Done()
			return nil
		})
	})
	return <-terms
}

func (f *fixture) state() (state *model.State) {
	// Sync alone has a time limit, which the largest plan outlasts on a slow machine.
	latest, err := f.client.Get(f.t.Context(), f.keys.format())
	must(f.t, err)
	must(f.t, f.mirror.Reach(f.t.Context(), latest.Header.Revision))
	must(f.t, f.mirror.Sync(f.t.Context()))
	f.mirror.Read(func(s *model.State) { state = s })
	return state
}

func (f *fixture) submit(name string) *model.Job {
	created, err := f.PutJob(f.t.Context(), &model.Job{UID: NewID(), Spec: api.JobSpec{Name: name}}, f.state().Jobs[name])
	if err != nil || !created {
		f.t.Fatal(created, err)
	}
	return f.state().Jobs[name]
}

// next is the change that gives a job its next generation, with two ranks on each node.
func (f *fixture) next(job *model.Job, nodes int) *model.Changes {
	seats := make([]model.Seat, nodes)
	for i := range seats {
		seats[i] = model.Seat{Node: fmt.Sprint("node", i), First: 2 * i, Ranks: 2, Devices: []int{0, 1}}
	}
	plan, err := model.NewPlan(seats)
	must(f.t, err)
	previous := f.state().Heads[job.Spec.Name]
	head := &model.Head{Job: job.Spec.Name, UID: job.UID, State: api.Running, Outline: model.Outline{Generation: 1, Nodes: nodes, WorldSize: 2 * nodes}}
	if previous != nil {
		head.Generation = previous.Generation + 1
	}
	return &model.Changes{Jobs: []model.JobChange{{Job: job, Previous: previous, Head: head, Plan: plan, Orders: &model.OrdersChange{Node: "node0"}}}}
}

func (f *fixture) commit(term *Term, changes *model.Changes) {
	f.t.Helper()
	_, err := term.Commit(f.t.Context(), changes)
	must(f.t, err)
}

func (f *fixture) keysUnder(prefix string) (count, largest int) {
	resp, err := f.client.Get(f.t.Context(), prefix, clientv3.WithPrefix())
	must(f.t, err)
	for _, kv := range resp.Kvs {
		largest = max(largest, len(kv.Value))
	}
	return len(resp.Kvs), largest
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	f := newFixture(t)
	marked, err := f.client.Put(t.Context(), f.keys.format(), "2")
	must(t, err)
	_, initErr := f.Init(t.Context())
	_, _, registerErr := f.Register(t.Context(), Registration{StoreID: f.id, TTL: time.Minute, Offer: Seal(&model.Offer{Name: "a"})})
	standErr := f.Stand(t.Context(), Candidate{Name: "x", StoreID: f.id, TTL: time.Minute}, nil)
	for _, err := range []error{initErr, registerErr, standErr, f.NewMirror().Follow(t.Context())} {
		if !errors.Is(err, ErrFormat) {
			t.Errorf("got %v, want ErrFormat", err)
		}
	}
	now, err := f.client.Get(t.Context(), "x")
	if err != nil || now.Header.Revision != marked.Header.Revision {
		t.Errorf("the store has gone from revision %d to %d: %v", marked.Header.Revision, now.Header.Revision, err)
	}
}

func TestADeposedLeaderCommitsNothing(t *testing.T) {
	f := newFixture(t)
	job := f.submit("j")
	deposed := f.lead("x")
	successor := f.lead("x")
	for _, changes := range []*model.Changes{
		f.next(job, 1),
		{Shares: []model.ShareChange{{Node: "node0", UID: job.UID, Share: &model.Share{}}}},
		{Verdicts: []model.VerdictChange{{Node: "node0", Verdict: model.Verdict{State: api.Lost}}}},
		{Expired: []*model.Job{job}},
	} {
		before := f.state().Revision
		if _, err := deposed.Commit(t.Context(), changes); !errors.Is(err, errDeposed) || f.state().Revision != before {
			t.Errorf("%+v: got %v, and the revision went from %d to %d", changes, err, before, f.state().Revision)
		}
	}
	f.commit(successor, f.next(job, 1))
}

func TestADecisionAboutAnotherJobOrHeadIsStale(t *testing.T) {
	f := newFixture(t)
	job, term := f.submit("j"), f.lead("x")
	repeated := f.next(job, 1)
	f.commit(term, repeated)
	_, sameHead := term.Commit(t.Context(), repeated)
	late := f.next(job, 1)
	f.submit("j")
	_, sameJob := term.Commit(t.Context(), late)
	if !errors.Is(sameHead, ErrStale) || !errors.Is(sameJob, ErrStale) {
		t.Errorf("got %v and %v, want ErrStale", sameHead, sameJob)
	}
}

func TestTheLargestPlanIsPublishedWholeInSmallValues(t *testing.T) {
	f := newFixture(t)
	job, term := f.submit("j"), f.lead("x")
	f.commit(term, f.next(job, api.MaxNodes))
	if seats := f.state().Plan(job.UID).Seats; len(seats) != api.MaxNodes {
		t.Fatalf("the plan has %d seats", len(seats))
	}
	if _, largest := f.keysUnder(f.Prefix()); largest > 2*chunkBytes {
		t.Errorf("a value has %d bytes", largest)
	}
	f.commit(term, f.next(job, 3))
	if chunks, _ := f.keysUnder(f.keys.run(job.UID) + "plan/"); chunks != 1 || len(f.state().Plan(job.UID).Seats) != 3 {
		t.Errorf("%d chunks are left", chunks)
	}
}

func TestAPlanThatNoHeadNamesIsNotSeen(t *testing.T) {
	f := newFixture(t)
	job, term := f.submit("j"), f.lead("x")
	f.commit(term, f.next(job, 2))
	unfinished := f.next(job, 6000)
	unfinished.Jobs[0].Previous = nil
	if _, err := term.Commit(t.Context(), unfinished); !errors.Is(err, ErrStale) || len(f.state().Plan(job.UID).Seats) != 2 {
		t.Fatalf("got %v and %d seats", err, len(f.state().Plan(job.UID).Seats))
	}
	f.commit(term, f.next(job, 3))
	f.mirror = f.NewMirror()
	f.tasks.Go(func() { _ = f.mirror.Follow(t.Context()) })
	if seats := f.state().Plan(job.UID).Seats; len(seats) != 3 {
		t.Errorf("a fresh mirror has %d seats", len(seats))
	}
}

func TestConcurrentIDsGetDistinctRanks(t *testing.T) {
	f := newFixture(t)
	job := f.submit("j")
	f.commit(f.lead("x"), f.next(job, 1))
	g, seat := Generation{job.UID, 1}, model.Seat{Node: "node0", Ranks: 4}
	var claims sync.WaitGroup
	owners := make([]string, seat.Ranks)
	for _, id := range []string{"a", "b/c", "d", "e"} {
		claims.Go(func() {
			localRank, err := f.LocalRank(t.Context(), g, seat, id)
			if owners[localRank] = id; err != nil {
				t.Error(err)
			}
		})
	}
	claims.Wait()
	for want, id := range owners {
		if got, err := f.LocalRank(t.Context(), g, seat, id); got != want || err != nil {
			t.Errorf("%q has %d, %v, and had %d", id, got, err, want)
		}
	}
	if _, err := f.LocalRank(t.Context(), g, seat, "late"); api.CodeOf(err) != api.CodeConflict {
		t.Errorf("a fifth id got %v", err)
	}
}

func TestANameBelongsToOneAgentAtATime(t *testing.T) {
	f := newFixture(t)
	offer := Seal(&model.Offer{Name: "a"})
	register := func(storeID, instance string) (*Presence, error) {
		p, _, err := f.Register(t.Context(), Registration{StoreID: storeID, Instance: instance, TTL: time.Minute, Offer: offer, Status: model.Status{Offer: offer.Hash}})
		return p, err
	}
	first, err := register(f.id, "one")
	must(t, err)
	_, taken := register(f.id, "two")
	_, foreign := register("other", "one")
	_, err = register(f.id, "one")
	must(t, err)
	late := first.Publish(t.Context(), Report{Offer: offer})
	if !errors.Is(taken, ErrNameTaken) || !errors.Is(foreign, ErrOtherStore) || !errors.Is(late, ErrNotRegistered) {
		t.Errorf("got %v, %v and %v", taken, foreign, late)
	}
}

func TestSyncReturnsThoughOthersUseTheSameEtcd(t *testing.T) {
	f := newFixture(t)
	f.state()
	other, err := f.client.Put(t.Context(), "/elsewhere", "x")
	if got := f.state().Revision; err != nil || got < other.Header.Revision {
		t.Errorf("the mirror is at revision %d: %v", got, err)
	}
}

func TestABusyJobPushesOutOnlyItsOwnEvents(t *testing.T) {
	f := newFixture(t)
	term := f.lead("x")
	quiet := &model.Job{UID: "q", Spec: api.JobSpec{Name: "quiet"}}
	if _, err := f.PutJob(t.Context(), quiet, nil); err != nil {
		t.Fatal(err)
	}
	events := []api.Event{{Sequence: 1, Job: "quiet", UID: "q"}, {Sequence: 2, Job: "deleted", UID: "d"}, {Sequence: 3, Nodes: "n1"}}
	for len(events) < model.EventsKept+100 {
		events = append(events, api.Event{Sequence: int64(len(events) + 1), Job: "busy", UID: "b"})
	}
	f.commit(term, &model.Changes{Events: events})
	f.commit(term, &model.Changes{OldEvents: f.state().OldEvents()})
	kept := f.state().Events
	if len(kept) != model.EventsKept+2 || kept[0].Sequence != 1 || kept[1].Sequence != 3 || kept[2].Sequence != 101 {
		t.Errorf("%d events are kept, starting with %v", len(kept), kept[:3])
	}
}
