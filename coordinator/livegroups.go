package coordinator

import (
	"net/http"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/coordinator/internal/progress"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
)

func (s *Server) getLiveGroups(w http.ResponseWriter, r *http.Request) error {
	view, err := s.requestedView(r, httpserve.ParseQuery(r, "uid"))
	if err != nil {
		return err
	}
	job, nodes, err := view.askable(nil)
	if err != nil {
		return err
	}
	world := progress.NewWorld(view.outline.WorldSize, view.groups)
	live := api.LiveGroups{WorldSize: view.outline.WorldSize}
	live.Missing, err = ask(r.Context(), s, question{job: job, nodes: nodes, topic: model.TopicGroups}, func(node string, built []model.ProcessGroup) {
		world.Add(node, model.Progress{Groups: built})
	})
	if err != nil {
		return err
	}
	live.Groups = world.Groups()
	live.Locality = placement.ReportGroups(view.places, live.Groups)
	return httpserve.WriteJSON(w, http.StatusOK, live)
}
