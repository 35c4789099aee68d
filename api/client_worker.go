package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
)

// JobRef names a job. With a UID, a request is refused with CodeGone once the
// name has come to mean another job.
type JobRef struct {
	Name string
	UID  string
}

func (j JobRef) request(method, suffix string) request {
	r := request{method: method, path: "/v1/jobs/" + url.PathEscape(j.Name) + suffix, query: url.Values{}}
	if j.UID != "" {
		r.query.Set("uid", j.UID)
	}
	return r
}

// Worker says whose assignment is wanted: that of ID if it is set, else of
// Rank if that is set, else of LocalRank.
type Worker struct {
	Job JobRef
	// Node is needed only by a coordinator, and not with Rank.
	Node      string
	LocalRank int
	Rank      *int
	// ID stands for a worker that knows no local rank. It is given a free one, and keeps it.
	ID string
	// After, if set, asks for a generation later than this one.
	After int64
}

// Assignment asks once for a worker's assignment, letting the server wait for
// that long if there is none yet.
func (c *Client) Assignment(ctx context.Context, w Worker, wait time.Duration) (Assignment, error) {
	r := w.Job.request(http.MethodGet, "/assignment")
	switch {
	case w.ID != "":
		r = w.Job.request(http.MethodPut, "/workers/"+url.PathEscape(w.ID))
	case w.Rank != nil:
		r.query.Set("rank", strconv.Itoa(*w.Rank))
	default:
		r.query.Set("local_rank", strconv.Itoa(w.LocalRank))
	}
	if w.Node != "" {
		r.query.Set("node", w.Node)
	}
	if w.After > 0 {
		r.query.Set("after", strconv.FormatInt(w.After, 10))
	}
	r.wait = wait
	return call[Assignment](ctx, c, r)
}

// Fetch returns a worker's assignment as soon as there is one. It keeps trying
// while the job is unknown or forming and while the server is away, until ctx
// ends; the error then gives the last reason.
func (c *Client) Fetch(ctx context.Context, w Worker) (assignment Assignment, err error) {
	var wait time.Duration // the first try does not wait, and so learns the reason
	err = await.Gently.Until(ctx, func() (err error) {
		assignment, err = c.Assignment(ctx, w, wait)
		wait = 10 * time.Second
		return err
	}, func(err error) bool { return Temporary(err) || CodeOf(err) == CodeNotFound })
	return assignment, err
}

// RankGroup is one of a rank's groups: GlobalRanks[GroupRank] is that rank.
type RankGroup struct {
	GroupName   string `json:"group_name"`
	GroupRank   int    `json:"group_rank"`
	GlobalRanks []int  `json:"global_ranks"`
}

// Groups returns the groups of an assignment's rank, by the names of their
// communicators. It is refused once the assignment's generation has passed.
func (c *Client) Groups(ctx context.Context, a Assignment) (map[string]RankGroup, error) {
	r := JobRef{a.Job, a.UID}.request(http.MethodGet, "/groups")
	r.query.Set("rank", strconv.Itoa(a.Rank))
	r.query.Set("generation", strconv.FormatInt(a.Generation, 10))
	return call[map[string]RankGroup](ctx, c, r)
}

// Exit reports a worker's end. Repeating it changes nothing.
func (c *Client) Exit(ctx context.Context, job JobRef, exit Exit) error {
	r := job.request(http.MethodPost, "/exit")
	r.query.Set("generation", strconv.FormatInt(exit.Generation, 10))
	r.query.Set("rank", strconv.Itoa(exit.Rank))
	r.query.Set("status", strconv.Itoa(exit.Status))
	r.body = exit
	return c.do(ctx, r, nil)
}
