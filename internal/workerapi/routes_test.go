package workerapi

import (
	"context"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// fakeSource is a node with ranks 2 and 3 of a job of four.
type fakeSource struct {
	t       *testing.T
	mux     *httpserve.Mux
	changed await.Broadcast

	mu      sync.Mutex
	part    *workerenv.Part // nil until the job exists
	refusal error           // of LocalRank and Identify
	fetched []int
	exits   map[string]api.Exit // by uid
}

func newFakeSource(t *testing.T) *fakeSource {
	s := &fakeSource{t: t, mux: httpserve.NewMux(httpserve.Options{}), exits: map[string]api.Exit{}}
	Register(s.mux, s, httpserve.NewWaiters(8))
	return s
}

func (s *fakeSource) publish(uid string, generation int64) {
	all, _ := groups.New(groups.Layout{}, 4)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.part = &workerenv.Part{
		Job: "j", UID: uid, Outline: model.Outline{Generation: generation, WorldSize: 4, Nodes: 2}, Terms: &model.Terms{},
		Groups: all, NodeRank: 1, Seat: model.Seat{Node: "b", First: 2, Ranks: 2}, Offer: &model.Offer{Name: "b", Cores: 2},
	}
	s.part.KeepJSON()
	s.changed.Notify()
}

func (s *fakeSource) Current(_ context.Context, ref api.JobRef) (*Generation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	part := s.part
	if part == nil {
		return nil, model.Match(nil, ref)
	}
	return &Generation{
		Generation: etcdstore.Generation{UID: part.UID, Number: part.Generation}, Groups: part.Groups,
		Locate: func(string, int) (*workerenv.Part, error) { return part, nil },
	}, model.Match(&model.Job{UID: part.UID}, ref)
}

func (s *fakeSource) Changed(string) <-chan struct{} { return s.changed.Next() }

func (s *fakeSource) Fetched(_ *workerenv.Part, localRank int) {
	s.fetched = append(s.fetched, localRank)
}

func (s *fakeSource) LocalRank(context.Context, etcdstore.Generation, model.Seat, string) (int, error) {
	return 1, s.refusal
}

func (s *fakeSource) Identify(context.Context, string) (string, error) { return s.part.UID, s.refusal }

func (s *fakeSource) Exit(_ context.Context, job api.JobRef, exit api.Exit) error {
	s.exits[job.UID] = exit
	return nil
}

// expect sends a request, such as "POST exit?rank=0 BODY", about the job.
func (s *fakeSource) expect(request string, status int, fragment string) {
	s.t.Helper()
	method, rest, _ := strings.Cut(request, " ")
	route, body, _ := strings.Cut(rest, " ")
	r := httptest.NewRequestWithContext(s.t.Context(), method, "http://localhost/v1/jobs/j/"+route, strings.NewReader(body))
	r.RemoteAddr = "127.0.0.1:1"
	w := httptest.NewRecorder()
	if s.mux.ServeHTTP(w, r); w.Code != status || !strings.Contains(w.Body.String(), fragment) {
		s.t.Errorf("%s: got %d %s, want %d with %q", request, w.Code, w.Body, status, fragment)
	}
}

func TestAnswersAndRefusals(t *testing.T) {
	s := newFakeSource(t)
	s.expect("GET assignment?local_rank=0", 404, "no job")
	s.publish("u", 3)
	s.expect("GET assignment?local_rank=0", 200, `"rank":2,`)
	s.expect("GET assignment?rank=2", 200, `"local_rank":0,`)
	s.expect("PUT workers/pod?format=env", 200, "export RANK='3'\n")
	s.expect("GET groups?rank=1&generation=3", 200, "default_group")

	s.expect("GET assignment", 400, "either local_rank or rank")
	s.expect("GET assignment?local_rank=2", 400, "local ranks 0 to 1 on b")
	s.expect("GET assignment?rank=4", 400, "ranks are 0 to 3")
	s.expect("GET assignment?rank=2&format=xml", 400, "json or env")
	s.expect("GET assignment?rank=2&after=3", 503, "still in generation 3")
	s.expect("GET assignment?rank=2&uid=other", 410, "another job")
	s.expect("PUT workers/"+strings.Repeat("x", longestWorkerID+1), 400, "at most 256 bytes")
	s.expect("GET groups?generation=2", 409, "in generation 3")
	if !slices.Equal(s.fetched, []int{0, 1}) {
		t.Errorf("local ranks %v were noted as fetched", s.fetched)
	}
}

func TestWaiting(t *testing.T) {
	for name, c := range map[string]struct {
		request       string
		before, after func(*fakeSource)
		status        int
		fragment      string
		takes         time.Duration
	}{
		"for a job that has yet to be submitted": {
			request: "GET assignment?rank=2&wait=1m", before: func(*fakeSource) {}, after: func(s *fakeSource) { s.publish("u", 1) },
			status: 200, fragment: `"generation":1,`,
		},
		"for the next generation": {
			request: "GET assignment?rank=2&wait=1m&after=1", before: func(s *fakeSource) { s.publish("u", 1) }, after: func(s *fakeSource) { s.publish("u", 2) },
			status: 200, fragment: `"generation":2,`,
		},
		"is not answered by another job of the name": {
			request: "GET assignment?rank=2&wait=1m&after=1", before: func(s *fakeSource) { s.publish("u", 1) }, after: func(s *fakeSource) { s.publish("v", 2) },
			status: 410, fragment: "another job",
		},
		"for an id's rank while the store is away": {
			request: "PUT workers/pod?wait=1m",
			before:  func(s *fakeSource) { s.refusal = api.Errorf(api.CodeUnavailable, "no etcd"); s.publish("u", 1) },
			after:   func(*fakeSource) {},
			status:  503, fragment: "no etcd", takes: time.Minute,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, began := newFakeSource(t), time.Now()
				c.before(s)
				var request sync.WaitGroup
				request.Go(func() { s.expect(c.request, c.status, c.fragment) })
				synctest.Wait()
				c.after(s)
				if request.Wait(); time.Since(began) != c.takes {
					t.Errorf("it took %s, want %s", time.Since(began), c.takes)
				}
			})
		})
	}
}

func TestExitReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeSource(t)
		s.publish("first", 1)
		const report = "POST exit?generation=1&rank=2&status=-9"
		s.expect(report, 200, "{}")
		s.refusal = api.Errorf(api.CodeConflict, "add uid")
		s.expect(report+` {"output": "ambiguous"}`, 409, "add uid")
		s.expect(report+`&uid=second {"rank": 7, "signal": "SIGKILL", "output": "x", "time": "1970-01-01T01:00:05+01:00", "peer_lost": true, "out_of_memory": true}`, 200, "{}")

		s.expect("POST exit?generation=1&rank=2&uid=first", 400, "give generation, rank and status")
		s.expect(report+`&uid=first {"time": "noon"}`, 400, "must be JSON")
		s.expect(report+`&uid=first {"time": "9999-12-31T23:59:59-01:00"}`, 400, "years 1 to 9999")
		for uid, want := range map[string]api.Exit{
			"first":  {Generation: 1, Rank: 2, Status: -9, Time: time.Now().UTC()},
			"second": {Generation: 1, Rank: 2, Status: -9, Signal: "SIGKILL", Output: "x", Time: time.Unix(5, 0).UTC(), PeerLost: true, OutOfMemory: true},
		} {
			if s.exits[uid] != want {
				t.Errorf("job %s got %+v, want %+v", uid, s.exits[uid], want)
			}
		}
	})
}
