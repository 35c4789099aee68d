package agent

import (
	"net/http"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/api/openapi"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

const mostWaiting = 1024

func (a *agent) routes() *httpserve.Mux {
	registry := httpserve.NewRegistry(a.scrape)
	mux := httpserve.NewMux(httpserve.Options{Secret: a.secret, Logger: a.Logger, LocalReads: true, Registry: registry})
	workerapi.Register(mux, a.node, httpserve.NewWaiters(mostWaiting))
	mux.Handle("GET /v1/jobs", trust.Reader, a.listJobs)
	mux.Handle("POST /v1/jobs/{job}/stream", trust.Worker, a.openStream)
	mux.Handle("GET /v1/jobs/{job}/stream", trust.Reader, limited(a.openStream))
	httpserve.Health(mux, func(*http.Request) error {
		if !a.node.Snapshot().Registered {
			return api.Errorf(api.CodeUnavailable, "the node is not registered; the agent still answers for the jobs that it holds")
		}
		return nil
	})
	httpserve.Describe(mux, openapi.Agent)
	return mux
}

// limited keeps the streams that need no token from taking the files that the agent needs.
// They have a count of their own, so that requests which wait cannot shut a supervisor out.
func limited(open httpserve.Handler) httpserve.Handler {
	streams := httpserve.NewWaiters(api.MaxRanks)
	return func(w http.ResponseWriter, r *http.Request) error {
		_, done, err := streams.Admit(w, r, time.Minute) // an open stream has no deadline
		if err != nil {
			return err
		}
		defer done()
		return open(w, r)
	}
}

func (a *agent) listJobs(w http.ResponseWriter, r *http.Request) error {
	if err := httpserve.ParseQuery(r).Err(); err != nil {
		return err
	}
	return httpserve.WriteJSON(w, http.StatusOK, map[string][]api.Job{"jobs": a.node.Jobs()})
}
