package coordinator

import (
	"context"
	"net/http"
	"time"

	"github.com/rankcoord/rankcoord/api/openapi"
	"github.com/rankcoord/rankcoord/coordinator/internal/dashboard"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

const mostWaiting = 1 << 15

func (s *Server) routes() *httpserve.Mux {
	registry := httpserve.NewRegistry(s.scrape)
	mux := httpserve.NewMux(httpserve.Options{Secret: s.cfg.secret, Logger: s.cfg.Logger, Registry: registry})
	workerapi.Register(mux, source{s}, s.waiters)

	mux.Handle("GET /v1/jobs", trust.Reader, s.listJobs)
	mux.Handle("GET /v1/jobs/{job}", trust.Reader, s.getJob)
	mux.Handle("GET /v1/jobs/{job}/plan", trust.Reader, s.getPlan)
	mux.Handle("GET /v1/jobs/{job}/plan/groups", trust.Reader, s.getPlanGroups)
	mux.Handle("GET /v1/jobs/{job}/plan/endpoints", trust.Reader, s.getEndpoints)
	mux.Handle("GET /v1/jobs/{job}/plan/rank-table", trust.Reader, s.getRankTable)
	mux.Handle("GET /v1/jobs/{job}/last-plan", trust.Reader, s.getLastPlan)
	mux.Handle("GET /v1/jobs/{job}/failures", trust.Reader, s.listFailures)
	mux.Handle("GET /v1/jobs/{job}/logs", trust.Reader, s.getLogs)
	mux.Handle("GET /v1/jobs/{job}/pids", trust.Reader, s.getPIDs)
	mux.Handle("GET /v1/jobs/{job}/ranks", trust.Reader, s.getRanks)
	mux.Handle("GET /v1/jobs/{job}/stacks", trust.Reader, s.getStacks)
	mux.Handle("GET /v1/jobs/{job}/live-groups", trust.Reader, s.getLiveGroups)
	mux.Handle("PUT /v1/jobs/{job}", trust.Admin, s.submitJob)
	mux.Handle("POST /v1/jobs/{job}/join", trust.Admin, s.joinJob)
	mux.Handle("POST /v1/jobs/{job}/restart", trust.Admin, s.restartJob)
	mux.Handle("POST /v1/jobs/{job}/answers", trust.Admin, s.takeAnswer)
	mux.Handle("DELETE /v1/jobs/{job}", trust.Admin, s.deleteJob)

	mux.Handle("GET /v1/nodes", trust.Reader, s.listNodes)
	mux.Handle("DELETE /v1/nodes/{node}", trust.Admin, s.forget)
	mux.Handle("PUT /v1/nodes/{node}/drain", trust.Admin, s.drain)
	mux.Handle("DELETE /v1/nodes/{node}/drain", trust.Admin, s.undrain)
	mux.Handle("GET /v1/events", trust.Reader, s.listEvents)
	mux.Handle("GET /v1/cluster", trust.Reader, s.getCluster)

	httpserve.Health(mux, func(r *http.Request) error { return s.mirror.Sync(r.Context()) })
	httpserve.Describe(mux, openapi.Coordinator)
	dashboard.Register(mux)
	return mux
}

// read calls read with a state that has everything committed before the call.
func (s *Server) read(ctx context.Context, read func(*model.State) error) (err error) {
	if err := s.mirror.Sync(ctx); err != nil {
		return err
	}
	s.mirror.Read(func(state *model.State) { err = read(state) })
	return err
}

// longPoll calls look with the current state, and again after each change, until it is satisfied or wait has passed.
func (s *Server) longPoll(w http.ResponseWriter, r *http.Request, wait time.Duration, changes func() <-chan struct{}, look func(*model.State) bool) error {
	ctx, done, refused := s.waiters.Admit(w, r, wait)
	if refused != nil {
		return s.read(r.Context(), func(state *model.State) error {
			if look(state) {
				return nil // it had no need to wait
			}
			return refused
		})
	}
	defer done()
	if err := s.mirror.Sync(r.Context()); err != nil {
		return err
	}
	s.until(ctx, changes, look)
	return nil
}

// until calls look with the mirror's state, and again after each change, until it is satisfied or ctx ends.
func (s *Server) until(ctx context.Context, changes func() <-chan struct{}, look func(*model.State) bool) {
	for {
		changed, satisfied := changes(), false
		s.mirror.Read(func(state *model.State) { satisfied = look(state) })
		if satisfied {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) changesOf(job string) func() <-chan struct{} {
	return func() <-chan struct{} { return s.mirror.JobChanged(job) }
}
