package coordinator

import (
	"net/http"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
)

func (s *Server) listEvents(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "job", "after", "wait")
	job, wait := q.String("job"), q.Duration("wait")
	after, _ := q.Int("after")
	if err := q.Err(); err != nil {
		return err
	}
	events := []api.Event{}
	err := s.longPoll(w, r, wait, s.mirror.EventsChanged, func(state *model.State) bool {
		if int64(after) > state.LatestEvent() {
			after = 0 // the caller was following another history, as before a restore
		}
		for _, event := range state.Events {
			if event.Sequence > int64(after) && (job == "" || event.Job == job) {
				events = append(events, event)
			}
		}
		return len(events) > 0
	})
	if err != nil {
		return err
	}
	return httpserve.WriteJSON(w, http.StatusOK, map[string][]api.Event{"events": events})
}
