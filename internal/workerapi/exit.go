package workerapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
)

func (rt routes) exit(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "generation", "rank", "status", "uid")
	generation, hasGeneration := q.Int("generation")
	rank, hasRank := q.Int("rank")
	job, err := JobRef(r, q)
	if err != nil {
		return err
	}
	// Python gives the status of a process that a signal killed as a negative number.
	status, err := strconv.Atoi(q.String("status"))
	if !hasGeneration || !hasRank || err != nil {
		return api.Errorf(api.CodeInvalid, "give generation, rank and status, as whole numbers")
	}
	exit, err := readDetails(w, r)
	if err != nil {
		return err
	}
	exit.Generation, exit.Rank, exit.Status, exit.Leaving = int64(generation), rank, status, false
	if job.UID == "" {
		if job.UID, err = rt.source.Identify(r.Context(), job.Name); err != nil {
			return err
		}
	}
	if err := rt.source.Exit(r.Context(), job, exit); err != nil {
		return err
	}
	return httpserve.WriteJSON(w, http.StatusOK, struct{}{})
}

// readDetails returns what the body of an exit report says. One that gives no time has that of its arrival.
func readDetails(w http.ResponseWriter, r *http.Request) (exit api.Exit, err error) {
	body, err := httpserve.ReadBody(w, r)
	if err != nil {
		return exit, err
	}
	if len(bytes.TrimSpace(body)) > 0 {
		if err := json.Unmarshal(body, &exit); err != nil {
			return exit, api.Errorf(api.CodeInvalid,
				`the body, if any, must be JSON with any of "signal", "output", "time", "peer_lost" and "out_of_memory": %v`, err)
		}
	}
	if exit.Time.IsZero() {
		exit.Time = time.Now()
	}
	if exit.Time = exit.Time.UTC(); exit.Time.Year() < 1 || exit.Time.Year() > 9999 {
		return exit, api.Errorf(api.CodeInvalid, `"time" must lie in the years 1 to 9999`)
	}
	return exit, nil
}

// CheckExit checks a report against its job's status, and cuts its texts to the
// length that is kept. One on a generation that has passed is no news, and no error.
func CheckExit(job api.Job, exit *api.Exit) (news bool, err error) {
	switch {
	case exit.Generation < 1 || exit.Generation > job.Generation:
		return false, api.Errorf(api.CodeConflict, "job %s has had no generation %d", job.Name, exit.Generation)
	case exit.Generation < job.Generation || job.State.Over():
		return false, nil
	case exit.Rank < 0 || exit.Rank >= job.WorldSize:
		return false, noSuchRank(exit.Rank, job.WorldSize)
	}
	exit.Output = exit.Output[max(len(exit.Output)-api.MaxOutputBytes, 0):]
	exit.Log = exit.Log[max(len(exit.Log)-api.MaxLogBytes, 0):]
	exit.Signal = exit.Signal[:min(len(exit.Signal), 32)]
	exit.Hang = exit.Hang[:min(len(exit.Hang), 1<<10)]
	return true, nil
}
