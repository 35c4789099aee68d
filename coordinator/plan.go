package coordinator

import (
	"net/http"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

// requestedView returns the latest plan of the job that a request names.
func (s *Server) requestedView(r *http.Request, q *httpserve.Query) (view *view, err error) {
	ref, err := workerapi.JobRef(r, q)
	if err != nil {
		return nil, err
	}
	err = s.read(r.Context(), func(state *model.State) (err error) {
		view, err = s.view(state, ref)
		return err
	})
	return view, err
}

func (s *Server) getPlan(w http.ResponseWriter, r *http.Request) error {
	view, err := s.requestedView(r, httpserve.ParseQuery(r, "uid"))
	if err != nil {
		return err
	}
	defer s.waiters.AllowSlowReader(w, r)()
	return httpserve.WriteList(w, view.heading(), view.nodes)
}

func (s *Server) getRanks(w http.ResponseWriter, r *http.Request) error {
	view, err := s.requestedView(r, httpserve.ParseQuery(r, "uid"))
	if err != nil {
		return err
	}
	defer s.waiters.AllowSlowReader(w, r)()
	return httpserve.WriteList(w, map[string][]api.Assignment{"ranks": {}}, func(yield func(api.Assignment) bool) {
		for nodeRank := range view.plan.Seats {
			for summary := range new(view.part(nodeRank)).Summaries() {
				if !yield(summary) {
					return
				}
			}
		}
	})
}
