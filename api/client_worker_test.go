package api

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestWorkersRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &servers{hosts: map[string]http.HandlerFunc{"a": answer("{}")}}
		c, ctx, job := s.client(t, "a"), t.Context(), JobRef{Name: "j", UID: "u"}
		failure := func(_ any, err error) error { return err }
		if err := errors.Join(
			failure(c.Assignment(ctx, Worker{Job: JobRef{Name: "j"}}, 0)),
			failure(c.Assignment(ctx, Worker{Job: job, Node: "n&m", LocalRank: 3, After: 2}, time.Minute)),
			failure(c.Assignment(ctx, Worker{Job: job, LocalRank: 3, Rank: new(0)}, 0)),
			failure(c.Assignment(ctx, Worker{Job: job, Rank: new(1), ID: "pod/1?"}, 0)),
			failure(c.Groups(ctx, Assignment{Job: "j", UID: "u", Generation: 2, Rank: 5})),
			c.Exit(ctx, job, Exit{Generation: 2, Rank: 5, Status: 137, Signal: "SIGKILL", Output: "last"}),
		); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]string{
			"a GET /v1/jobs/j/assignment?local_rank=0",
			"a GET /v1/jobs/j/assignment?after=2&local_rank=3&node=n%26m&uid=u&wait=1m0s",
			"a GET /v1/jobs/j/assignment?rank=0&uid=u",
			"a PUT /v1/jobs/j/workers/pod%2F1%3F?uid=u",
			"a GET /v1/jobs/j/groups?generation=2&rank=5&uid=u",
			`a POST /v1/jobs/j/exit?generation=2&rank=5&status=137&uid=u {"generation":2,"rank":5,"status":137,"signal":"SIGKILL","output":"last"}`,
		}, s.take()); diff != "" {
			t.Error(diff)
		}
	})
}

// fetchFrom fetches, with an hour's patience, from an agent that gives these answers in turn.
func fetchFrom(t *testing.T, answers ...http.HandlerFunc) (a Assignment, requests int, err error) {
	synctest.Test(t, func(t *testing.T) {
		s := &servers{hosts: map[string]http.HandlerFunc{"a": inTurn(answers...)}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		a, err = s.client(t, "a").Fetch(ctx, Worker{Job: JobRef{Name: "j"}})
		requests = len(s.take())
	})
	return a, requests, err
}

func TestFetchOutlastsWhatMayPass(t *testing.T) {
	a, requests, err := fetchFrom(t, hangUp, refuse(CodeNotFound, "no job"), refuse(CodeUnavailable, "no etcd"), hang,
		refuse(CodeWaiting, "3 of 4 nodes"), answer(`{"rank": 11}`))
	if err != nil || a.Rank != 11 || requests != 6 {
		t.Errorf("got rank %d and %v, after %d requests", a.Rank, err, requests)
	}
}

func TestFetchStopsAtWhatWillNotPass(t *testing.T) {
	for _, code := range []Code{CodeInvalid, CodeUnauthorized, CodeForbidden, CodeConflict, CodeGone} {
		_, _, err := fetchFrom(t, refuse(CodeWaiting, "forming"), refuse(code, "because"), answer("{}"))
		expectError(t, err, code, "because")
	}
}

func TestFetchGivesTheLastReasonAtItsDeadline(t *testing.T) {
	_, requests, err := fetchFrom(t, refuse(CodeNotFound, "no job"), refuse(CodeWaiting, "3 of 4 nodes"))
	expectError(t, err, CodeWaiting, "3 of 4 nodes")
	if seconds := 3600; !errors.Is(err, context.DeadlineExceeded) || requests < seconds/2 || requests > 2*seconds {
		t.Errorf("got %v after %d requests, want the deadline after about one a second", err, requests)
	}
}
