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
	req, err := parseRequest(r, q)
	if err != nil {
		return err
	}
	if byLocalRank == byRank {
		return api.Errorf(api.CodeInvalid, "give either local_rank or rank")
	}
	if !byRank {
		rank = AnyRank
	}
	var part *workerenv.Part
	err = rt.await(w, r, req, func(g *Generation) (err error) {
		if rank >= g.Groups.WorldSize() {
			return noSuchRank(rank, g.Groups.WorldSize())
		}
		part, err = g.Locate(req.node, rank)
		return err
	})
	if err != nil {
		return err
	}
	if byRank {
		localRank = rank - part.Seat.First
	}
	if err := CheckLocalRank(part, localRank); err != nil {
		return err
	}
	return rt.answer(w, req, part, localRank)
}

func (rt routes) worker(w http.ResponseWriter, r *http.Request) error {
	req, err := parseRequest(r, httpserve.ParseQuery(r, "node", "uid", "wait", "after", "format"))
	if err != nil {
		return err
	}
	id := r.PathValue("id")
	if err := CheckWorkerID(id); err != nil {
		return err
	}
	var part *workerenv.Part
	var localRank int
	err = rt.await(w, r, req, func(g *Generation) (err error) {
		if part, err = g.Locate(req.node, AnyRank); err == nil {
			localRank, err = rt.source.LocalRank(r.Context(), g.Generation, part.Seat, id)
		}
		return err
	})
	if err != nil {
		return err
	}
	return rt.answer(w, req, part, localRank)
}

func (rt routes) answer(w http.ResponseWriter, req request, part *workerenv.Part, localRank int) error {
	if req.script {
		rt.source.Fetched(part, localRank)
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, err := io.WriteString(w, workerenv.Script(part.Assignment(localRank)))
		return err
	}
	line, repeated := part.JSON(localRank)
	if !repeated {
		rt.source.Fetched(part, localRank)
	}
	w.Header().Set("Content-Type", "application/json")
	_, err := w.Write(line)
	return err
}

func (rt routes) groups(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "rank", "generation", "uid", "wait", "after")
	rank, byRank := q.Int("rank")
	generation, pinned := q.Int("generation")
	req, err := parseRequest(r, q)
	if err != nil {
		return err
	}
	var current *Generation
	err = rt.await(w, r, req, func(g *Generation) error {
		if current = g; pinned && int64(generation) != g.Number {
			return api.Errorf(api.CodeConflict, "job %s is in generation %d, not %d", req.job.Name, g.Number, generation)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if rank >= current.Groups.WorldSize() {
		return noSuchRank(rank, current.Groups.WorldSize())
	}
	w.Header().Set("Content-Type", "application/json")
	if byRank {
		return current.Groups.WriteRank(w, rank)
	}
	return current.Groups.WriteAll(w)
}

// CheckLocalRank refuses a local rank that a node does not have.
func CheckLocalRank(part *workerenv.Part, localRank int) error {
	if localRank >= part.Seat.Ranks {
		return api.Errorf(api.CodeInvalid, "there is no local rank %d: job %s has local ranks 0 to %d on %s",
			localRank, part.Job, part.Seat.Ranks-1, part.Offer.Name)
	}
	return nil
}

// CheckWorkerID refuses text that cannot be a worker's id.
func CheckWorkerID(id string) error {
	if len(id) > longestWorkerID || !utf8.ValidString(id) {
		return api.Errorf(api.CodeInvalid, "a worker's id is at most %d bytes of UTF-8", longestWorkerID)
	}
	return nil
}
