package agent

import (
	"net/http"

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
	mux.Handle("GET /v1/jobs/{job}/stream", trust.Reader, a.openStream)
	httpserve.Health(mux, func(*http.Request) error {
		if !a.node.Snapshot().Registered {
			return api.Errorf(api.CodeUnavailable, "the node is not registered; the agent still answers for the jobs that it holds")
		}
		return nil
	})
	httpserve.Describe(mux, openapi.Agent)
	return mux
}

func (a *agent) listJobs(w http.ResponseWriter, r *http.Request) error {
	if err := httpserve.ParseQuery(r).Err(); err != nil {
		return err
	}
	return httpserve.WriteJSON(w, http.StatusOK, map[string][]api.Job{"jobs": a.node.Jobs()})
}
