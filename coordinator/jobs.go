package coordinator

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

func (s *Server) listJobs(w http.ResponseWriter, r *http.Request) error {
	if err := httpserve.ParseQuery(r).Err(); err != nil {
		return err
	}
	jobs := []api.Job{}
	err := s.read(r.Context(), func(state *model.State) error {
		for _, job := range state.Jobs {
			jobs = append(jobs, state.Describe(job))
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(jobs, func(a, b api.Job) int { return hostlist.Compare(a.Name, b.Name) })
	return httpserve.WriteJSON(w, http.StatusOK, map[string][]api.Job{"jobs": jobs})
}

func (s *Server) getJob(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "uid", "wait", "revision")
	wait := q.Duration("wait")
	revision, _ := q.Int("revision")
	ref, err := workerapi.JobRef(r, q)
	if err != nil {
		return err
	}
	var status api.Job
	var view *view
	var refusal error
	err = s.longPoll(w, r, wait, s.changesOf(ref.Name), func(state *model.State) bool {
		if status, refusal = describeJob(state, ref); refusal == nil && wait == 0 {
			if view, _ = s.view(state, ref); view != nil {
				status.Unfetched = hostlist.Ranges(unfetched(state.Runs[status.UID]))
				status.Unprotected = hostlist.Compress(unprotected(state, status.UID))
			}
		}
		return refusal != nil || status.Revision > int64(revision)
	})
	if err != nil || refusal != nil {
		return cmp.Or(err, refusal)
	}
	if view != nil {
		status.Locality = view.locality()
	}
	return httpserve.WriteJSON(w, http.StatusOK, status)
}

func describeJob(state *model.State, ref api.JobRef) (api.Job, error) {
	job := state.Jobs[ref.Name]
	if err := model.Match(job, ref); err != nil {
		return api.Job{}, err
	}
	return state.Describe(job), nil
}

// unfetched lists the ranks that have neither fetched their assignment nor exited.
func unfetched(run *model.Run) (ranks []int) {
	for _, seat := range run.Plan.Seats {
		fetched := run.Fetched[seat.Node].LocalRanks
		for localRank := range seat.Ranks {
			_, has := slices.BinarySearch(fetched, localRank)
			if _, done := run.Done[seat.First+localRank]; !has && !done {
				ranks = append(ranks, seat.First+localRank)
			}
		}
	}
	return ranks
}

// unprotected lists the members of a job that have never reached their peers.
func unprotected(state *model.State, uid string) (names []string) {
	for _, seat := range state.Plan(uid).Seats {
		if n := state.Nodes[seat.Node]; n != nil && n.Status != nil && slices.Contains(n.Status.Unprotected, uid) {
			names = append(names, model.NodeName(seat.Node))
		}
	}
	slices.SortFunc(names, hostlist.Compare)
	return names
}

func (s *Server) restartJob(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "uid", "generation")
	generation, given := q.Int("generation")
	ref, err := workerapi.JobRef(r, q)
	if err == nil && given && ref.UID == "" {
		ref.UID, err = s.store.Identify(r.Context(), ref.Name)
	}
	if err != nil {
		return err
	}
	job, err := s.store.Job(r.Context(), ref)
	if !given {
		generation = int(job.Generation)
	}
	switch {
	case err != nil:
		return err
	case job.State.Over():
		return model.NotRunning(job)
	case job.Generation == 0:
		return api.Errorf(api.CodeConflict, "job %s has nothing to restart, as it has not formed: %s", job.Name, job.Reason)
	case int64(generation) > job.Generation:
		return api.Errorf(api.CodeConflict, "job %s is in generation %d, not %d", job.Name, job.Generation, generation)
	}
	if err := s.store.Restart(r.Context(), etcdstore.Generation{UID: job.UID, Number: int64(generation)}); err != nil {
		return err
	}
	s.awaitEnd(r.Context(), job.UID, int64(generation))
	return httpserve.WriteJSON(w, http.StatusOK, struct{}{})
}

func (s *Server) deleteJob(w http.ResponseWriter, r *http.Request) error {
	ref, err := workerapi.JobRef(r, httpserve.ParseQuery(r, "uid"))
	if err != nil {
		return err
	}
	var job *model.Job
	err = s.read(r.Context(), func(state *model.State) error {
		job = state.Jobs[ref.Name]
		return model.Match(job, ref)
	})
	if err != nil {
		return err
	}
	if err := s.store.DeleteJob(r.Context(), job); err != nil {
		return err
	}
	s.awaitEnd(r.Context(), job.UID, math.MaxInt64)
	return httpserve.WriteJSON(w, http.StatusOK, struct{}{})
}

// awaitEnd gives the leader a moment to tell a job's nodes that its generations
// up to a number are over, so that a caller who asks an agent next is not given one.
func (s *Server) awaitEnd(ctx context.Context, uid string, generation int64) {
	ctx, cancel := context.WithTimeout(ctx, leaderDelay)
	defer cancel()
	s.until(ctx, s.mirror.Changed, func(state *model.State) bool {
		untold := func(n *model.Node) bool {
			if n == nil {
				return false
			}
			share := n.Shares[uid]
			if share != nil && n.Status != nil && n.Status.Supervised {
				share = share.Under(state.Heads[share.Job]) // it watches the head
			}
			return share != nil && share.Generation <= generation && !share.Ended && !share.Released
		}
		if plan := state.Plan(uid); plan != nil {
			return !slices.ContainsFunc(plan.Seats, func(seat model.Seat) bool { return untold(state.Nodes[seat.Node]) })
		}
		return !slices.ContainsFunc(slices.Collect(maps.Values(state.Nodes)), untold)
	})
}
