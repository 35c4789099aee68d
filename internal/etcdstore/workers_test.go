package etcdstore

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

func failureAt(rank int, second int64) api.Exit {
	return api.Exit{Generation: 1, Rank: rank, Status: 1, Time: time.Unix(second, 0)}
}

// raftIndex counts the writes that etcd has logged, whether or not their conditions held.
func (f *fixture) raftIndex() uint64 {
	status, err := f.client.Status(f.t.Context(), f.client.Endpoints()[0])
	must(f.t, err)
	return status.RaftIndex
}

func TestWorkersReportsCountOnceAndForTheCurrentGeneration(t *testing.T) {
	f := newFixture(t)
	job, term := f.submit("j"), f.lead("x")
	f.commit(term, f.next(job, 3))
	for _, report := range []struct {
		what          string
		exit          api.Exit
		ended, writes bool
	}{
		{"a success", api.Exit{Generation: 1, Rank: 0}, false, true},
		{"the same rank's failure", failureAt(0, 1), false, false},
		{"another generation's failure", api.Exit{Generation: 2, Rank: 1, Status: 1}, false, false},
		{"a victim", api.Exit{Generation: 1, Rank: 1, Status: 1, Time: time.Unix(1, 0), PeerLost: true}, true, true},
		{"an error", failureAt(2, 20), true, true},
		{"the same again", failureAt(2, 20), true, false},
		{"a later error", api.Exit{Generation: 1, Rank: 3, Status: 2, Time: time.Unix(30, 0)}, true, false},
		{"one that widens the span of those that are alike", failureAt(6, 30), true, true},
		{"one within that span", failureAt(3, 30), true, false},
		{"an earlier error", failureAt(4, 10), true, true},
		{"the blamed rank's success", api.Exit{Generation: 1, Rank: 4}, false, false},
		{"a late success", api.Exit{Generation: 1, Rank: 5}, false, true},
	} {
		before := f.raftIndex()
		ended, err := f.Exit(t.Context(), job.UID, report.exit)
		if wrote := f.raftIndex() != before; err != nil || ended != report.ended || wrote != report.writes {
			t.Errorf("%s: ended is %t, wrote is %t, and the error is %v", report.what, ended, wrote, err)
		}
	}
	must(t, f.MarkFetched(t.Context(), Generation{job.UID, 1}, "node0", []int{1}))
	must(t, f.MarkFetched(t.Context(), Generation{job.UID, 1}, "node0", []int{0}))
	if run := f.state().Runs[job.UID]; len(run.Done) != 2 || run.Stop.Failure.Rank != 4 || fmt.Sprint(run.Fetched["node0"].LocalRanks) != "[0 1]" {
		t.Errorf("the run is %+v", run)
	}
	f.commit(term, f.next(job, 2))
	if run := f.state().Runs[job.UID]; len(run.Done)+len(run.Fetched) != 0 || run.Stop != nil {
		t.Errorf("the next generation starts with %+v", run)
	}
}

func TestTheEarliestOfConcurrentFailuresIsKept(t *testing.T) {
	f := newFixture(t)
	job := f.submit("j")
	f.commit(f.lead("x"), f.next(job, 16))
	var reports sync.WaitGroup
	for rank, second := range rand.New(rand.NewPCG(1, 2)).Perm(32) {
		reports.Go(func() {
			if ended, err := f.Exit(t.Context(), job.UID, failureAt(rank, int64(second))); !ended || err != nil {
				t.Errorf("rank %d: got %t, %v", rank, ended, err)
			}
		})
	}
	reports.Wait()
	if blamed := f.state().Runs[job.UID].Stop.Failure; blamed.Time.Unix() != 0 {
		t.Errorf("%+v is blamed", blamed)
	}
}

func TestARestartThatCameFirstStaysARestart(t *testing.T) {
	f := newFixture(t)
	job := f.submit("j")
	f.commit(f.lead("x"), f.next(job, 1))
	must(t, f.Restart(t.Context(), Generation{job.UID, 1}))
	ended, err := f.Exit(t.Context(), job.UID, failureAt(0, 1))
	must(t, err)
	_, err = f.Exit(t.Context(), job.UID, api.Exit{Generation: 1, Rank: 1})
	must(t, err)
	if run := f.state().Runs[job.UID]; !ended || run.Stop.Failure != nil || len(run.Done) != 0 {
		t.Errorf("ended is %t, and the run is %+v", ended, run)
	}
}

func TestIDsThatWereStoredWithoutGenerationsAreRead(t *testing.T) {
	f := newFixture(t)
	job, term := f.submit("j"), f.lead("x")
	f.commit(term, f.next(job, 1))
	_, err := f.client.Put(t.Context(), f.keys.workers(job.UID, "node0"), `["running","gone"]`)
	must(t, err)
	g, seat := Generation{job.UID, 1}, model.Seat{Node: "node0", Ranks: 2}
	must(t, f.MarkFetched(t.Context(), g, "node0", []int{0}))
	for id, want := range map[string]int{"new": 1, "running": 0} {
		if got, err := f.LocalRank(t.Context(), g, seat, id); got != want || err != nil {
			t.Errorf("%s got %d, %v, want %d", id, got, err, want)
		}
	}
	if _, err := f.LocalRank(t.Context(), g, seat, "gone"); api.CodeOf(err) != api.CodeConflict {
		t.Errorf("the id that gave way got %v", err)
	}
}
