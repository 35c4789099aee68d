package coordinator

import (
	"context"
	"net/http"
	"reflect"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

// mostArchivedRanks spares the leader from describing a plan that would be too large to keep.
const mostArchivedRanks = 1 << 14

// archive adds to the leader's changes the failures and plans that people will
// want to see after them. It returns a function to call once they are written.
func (s *Server) archive(changes []model.JobChange) (trim func(context.Context)) {
	added := false
	s.mirror.Read(func(state *model.State) {
		for i := range changes {
			if c := &changes[i]; c.Job != nil && c.Head != nil && c.Previous != nil {
				c.PastFailure, c.LastPlan = newFailure(state, c), s.lastPlan(state, c)
				added = added || c.PastFailure != nil || c.LastPlan != nil
			}
		}
	})
	return func(ctx context.Context) {
		if added {
			go func() { _ = s.store.TrimArchive(ctx) }() // the next time makes up for a failure
		}
	}
}

// newFailure returns the failure that a change is the first to blame, or nil.
func newFailure(state *model.State, c *model.JobChange) *api.PastFailure {
	if c.Head.Failure == nil || reflect.DeepEqual(c.Head.Failure, c.Previous.Failure) {
		return nil
	}
	past := &api.PastFailure{Job: c.Head.Job, UID: c.Head.UID, Failure: *c.Head.Failure}
	if run := state.Runs[past.UID]; run != nil && run.Stop != nil && run.Stop.Failure != nil && run.Stop.Failure.Rank == past.Rank {
		past.Log = run.Stop.Log
	}
	return past
}

// lastPlan returns the plan of a job that a change finishes, or nil.
func (s *Server) lastPlan(state *model.State, c *model.JobChange) *api.LastPlan {
	plan := state.Plan(c.Head.UID)
	if !c.Head.State.Over() || plan == nil || c.Previous.WorldSize > mostArchivedRanks {
		return nil
	}
	v, err := newView(s.cfg.planning, state, c.Job, c.Previous.Outline, plan)
	if err != nil {
		return nil
	}
	return &api.LastPlan{Plan: v.describe(), Locality: v.locality()}
}

func (s *Server) listFailures(w http.ResponseWriter, r *http.Request) error {
	ref, err := workerapi.JobRef(r, httpserve.ParseQuery(r))
	if err != nil {
		return err
	}
	failures, err := s.store.Failures(r.Context(), ref.Name)
	if err != nil {
		return err
	}
	return httpserve.WriteJSON(w, http.StatusOK, map[string][]api.PastFailure{"failures": failures})
}

func (s *Server) getLastPlan(w http.ResponseWriter, r *http.Request) error {
	ref, err := workerapi.JobRef(r, httpserve.ParseQuery(r, "uid"))
	if err != nil {
		return err
	}
	plan, err := s.store.LastPlan(r.Context(), ref.Name)
	if err != nil {
		return err
	}
	if plan == nil || ref.UID != "" && ref.UID != plan.UID {
		return api.Errorf(api.CodeNotFound, "no last plan of job %s is kept: it is not over, never formed, was too large, or ended too many jobs ago", ref.Name)
	}
	return httpserve.WriteJSON(w, http.StatusOK, plan)
}
