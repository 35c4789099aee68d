package api

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// The topics of the questions that Logs and PIDs cause.
const (
	TopicLogs = "logs" // from a LogQuestion to a list of RankLog
	TopicPIDs = "pids" // from a generation to a map of ranks to process ids
)

// LogQuery chooses some of a job's output. The zero LogQuery is every rank's in the latest generation.
type LogQuery struct {
	Generation int64
	Rank       *int
	// After has, by rank, the End of what has already been read.
	After map[int]int64
}

// Logs is the recent output of one generation's workers. Its size does not depend on the job's.
type Logs struct {
	Generation int64     `json:"generation"`
	Ranks      []RankLog `json:"ranks"`
	// MoreRanks counts the ranks that a large job has after those that are listed.
	MoreRanks int `json:"more_ranks,omitempty"`
	// Missing says, by node, why its ranks are not listed.
	Missing map[string]string `json:"missing,omitempty"`
}

// RankLog is a piece of one worker's output, with both streams together.
type RankLog struct {
	Rank int    `json:"rank"`
	Node string `json:"node"`
	Text string `json:"text"`
	// Skipped counts the bytes before Text that are left out, and End all that the worker had written at its end.
	Skipped int64 `json:"skipped,omitempty"`
	End     int64 `json:"end"`
}

// LogQuestion asks a supervisor for the output of those of its ranks that are from First to Last.
type LogQuestion struct {
	Generation int64         `json:"generation"`
	First      int           `json:"first"`
	Last       int           `json:"last"`
	After      map[int]int64 `json:"after,omitempty"`
	// Bytes is the most text that each rank may have.
	Bytes int `json:"bytes"`
}

// PIDs is the process ids of a generation's workers, on their own nodes.
type PIDs struct {
	Generation int64 `json:"generation"`
	// PIDs is by rank, with 0 where none is known.
	PIDs []int `json:"pids"`
	// Missing says, by node, why it did not tell.
	Missing map[string]string `json:"missing,omitempty"`
}

// Logs asks the supervisors of a job that is not over for their workers' recent output.
func (c *Client) Logs(ctx context.Context, job JobRef, query LogQuery) (Logs, error) {
	r := job.request(http.MethodGet, "/logs")
	if query.Generation != 0 {
		r.query.Set("generation", strconv.FormatInt(query.Generation, 10))
	}
	if query.Rank != nil {
		r.query.Set("rank", strconv.Itoa(*query.Rank))
	}
	var after []string
	for rank, end := range query.After {
		after = append(after, fmt.Sprintf("%d:%d", rank, end))
	}
	if len(after) > 0 {
		r.query.Set("after", strings.Join(after, ","))
	}
	return call[Logs](ctx, c, r)
}

// PIDs asks a job's supervisors for the process ids of its latest generation.
func (c *Client) PIDs(ctx context.Context, job JobRef) (PIDs, error) {
	return call[PIDs](ctx, c, job.request(http.MethodGet, "/pids"))
}
