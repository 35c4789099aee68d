package workerapi

import (
	"net/http"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
)

// An agent hears nothing of a job that it has no ranks in, so a waiting request
// looks again now and then, ever less often, to learn if the job is over.
const (
	firstRecheck   = time.Second
	longestRecheck = 16 * time.Second
)

// request holds the parameters that the routes which can wait have in common.
type request struct {
	job    api.JobRef
	node   string
	wait   time.Duration
	after  int64
	script bool
}

func parseRequest(r *http.Request, q *httpserve.Query) (request, error) {
	after, _ := q.Int("after")
	format := q.String("format")
	req := request{node: q.String("node"), wait: q.Duration("wait"), after: int64(after), script: format == "env"}
	var err error
	if req.job, err = JobRef(r, q); err == nil && !req.script && format != "" && format != "json" {
		err = api.Errorf(api.CodeInvalid, "format is %q, and must be json or env", format)
	}
	return req, err
}

// await calls use with the generation that a request asks for, waiting for
// one as long as the request allows and the refusals are of a kind that passes.
func (rt routes) await(w http.ResponseWriter, r *http.Request, req request, use func(*Generation) error) error {
	try := func() error {
		g, err := rt.source.Current(r.Context(), req.job)
		if err != nil {
			return err
		}
		if g.Number <= req.after {
			// Whoever waits for this job's next generation must not be given another job's.
			req.job.UID = g.UID
			return api.Errorf(api.CodeWaiting, "job %s is still in generation %d", req.job.Name, g.Number)
		}
		return use(g)
	}
	if req.wait == 0 {
		return try()
	}

	ctx, done, refused := rt.waiters.Admit(w, r, req.wait)
	if refused != nil {
		if err := try(); !worthWaiting(err) {
			return err
		}
		return refused
	}
	defer done()
	for recheck := firstRecheck; ; recheck = min(2*recheck, longestRecheck) {
		changed := rt.source.Changed(req.job.Name)
		if err := try(); !worthWaiting(err) || ctx.Err() != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(recheck):
		case <-ctx.Done():
		}
	}
}

// worthWaiting counts an unknown job among the passing refusals, because a worker may start before its job is submitted.
func worthWaiting(err error) bool { return api.Temporary(err) || api.CodeOf(err) == api.CodeNotFound }
