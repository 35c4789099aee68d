package coordinator

import (
	"net/http"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

// getPlanGroups is the groups route for onlookers. Unlike the workers', it can
// be narrowed to some kinds, and it answers for a generation or a job that has ended.
func (s *Server) getPlanGroups(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "uid", "kind")
	kinds := strings.FieldsFunc(q.String("kind"), func(r rune) bool { return r == ',' })
	ref, err := workerapi.JobRef(r, q)
	if err != nil {
		return err
	}
	var job api.Job
	err = s.read(r.Context(), func(state *model.State) (err error) {
		if job, err = describeJob(state, ref); err == nil && job.Generation == 0 {
			err = model.NotRunning(job)
		}
		return err
	})
	if err != nil {
		return err
	}
	all, err := groups.New(job.Spec.Layout, job.WorldSize)
	if err == nil {
		all, err = all.Only(kinds...)
	}
	if err != nil {
		return api.Errorf(api.CodeInvalid, "%v", err)
	}
	defer s.waiters.AllowSlowReader(w, r)()
	w.Header().Set("Content-Type", "application/json")
	return all.WriteAll(w)
}
