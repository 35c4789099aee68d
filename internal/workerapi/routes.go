package workerapi

import (
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

const longestWorkerID = 256

var jsonType = []string{"application/json"}

type routes struct {
	source  Source
	waiters *httpserve.Waiters
}

// Register adds the workers' routes to mux.
func Register(mux *httpserve.Mux, source Source, waiters *httpserve.Waiters) {
	rt := routes{source, waiters}
	mux.Handle("GET /v1/jobs/{job}/assignment", trust.Reader, rt.assignment)
	mux.Handle("PUT /v1/jobs/{job}/workers/{id}", trust.Worker, rt.worker)
	mux.Handle("GET /v1/jobs/{job}/groups", trust.Reader, rt.groups)
	mux.Handle("POST /v1/jobs/{job}/exit", trust.Worker, rt.exit)
}

// JobRef returns the job that a request names, or else the first mistake in
// its query. Call it after reading the other parameters.
func JobRef(r *http.Request, q *httpserve.Query) (api.JobRef, error) {
	ref := api.JobRef{Name: r.PathValue("job"), UID: q.String("uid")}
	if err := jobfile.CheckName("job", ref.Name); err != nil {
		return ref, api.Errorf(api.CodeInvalid, "%v", err)
	}
	return ref, q.Err()
}

func (rt routes) assignment(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "local_rank", "rank", "node", "uid", "wait", "after", "format")
	localRank, byLocalRank := q.Int("local_rank")
	rank, byRank := q.Int("rank")
	wish, err := parseWish(r, q)
	if err != nil {
		return err
	}
	if byLocalRank == byRank {
		return api.Errorf(api.CodeInvalid, "give either local_rank or rank")
	}
	if !byRank {
		rank = AnyRank
	}
	host, err := rt.awaitHost(w, r, wish, rank)
	if err != nil {
		return err
	}
	if byRank {
		localRank = rank - host.Seat.First
	}
	if localRank >= host.Seat.Ranks {
		return api.Errorf(api.CodeInvalid, "there is no local rank %d: job %s has local ranks 0 to %d on %s",
			localRank, host.Job, host.Seat.Ranks-1, host.Offer.Name)
	}
	return wish.answer(w, host, localRank)
}

func (rt routes) worker(w http.ResponseWriter, r *http.Request) error {
	wish, err := parseWish(r, httpserve.ParseQuery(r, "node", "uid", "wait", "after", "format"))
	if err != nil {
		return err
	}
	id := r.PathValue("id")
	if len(id) > longestWorkerID || !utf8.ValidString(id) {
		return api.Errorf(api.CodeInvalid, "a worker's id is at most %d bytes of UTF-8", longestWorkerID)
	}
	host, err := rt.awaitHost(w, r, wish, AnyRank)
	if err != nil {
		return err
	}
	localRank, err := rt.source.Claim(r.Context(), host, id)
	if err != nil {
		return err
	}
	return wish.answer(w, host, localRank)
}

func (wish wish) answer(w http.ResponseWriter, host *Host, localRank int) error {
	if wish.script {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, err := io.WriteString(w, workerenv.Script(host.Fetch(localRank)))
		return err
	}
	w.Header()["Content-Type"] = jsonType
	_, err := w.Write(host.fetchJSON(localRank))
	return err
}

func (rt routes) groups(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "rank", "generation", "uid", "wait", "after")
	rank, byRank := q.Int("rank")
	generation, pinned := q.Int("generation")
	wish, err := parseWish(r, q)
	if err != nil {
		return err
	}
	var current *Generation
	err = rt.await(w, r, wish, func(g *Generation) error {
		if current = g; pinned && int64(generation) != g.Number {
			return api.Errorf(api.CodeConflict, "job %s is in generation %d, not %d", wish.job.Name, g.Number, generation)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if rank >= current.Groups.WorldSize() {
		return noSuchRank(rank, current.Groups.WorldSize())
	}
	w.Header()["Content-Type"] = jsonType
	if byRank {
		return current.Groups.WriteRank(w, rank)
	}
	return current.Groups.WriteAll(w)
}
