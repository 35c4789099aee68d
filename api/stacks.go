package api

import (
	"context"
	"net/http"
	"strconv"
)

// Stacks has the Python stacks of a job's workers.
type Stacks struct {
	Generation int64 `json:"generation"`
	// Stacks has the rarest first, since those tend to explain the others.
	Stacks []Stack `json:"stacks"`
	// Missing says, by node, why its ranks are left out.
	Missing map[string]string `json:"missing,omitempty"`
}

// Stack is where some ranks are.
type Stack struct {
	// Ranks is in ranges such as "3,8-15", and Count is their number.
	Ranks string `json:"ranks"`
	Count int    `json:"count"`
	// Note completes a sentence that starts with a rank, such as "holds the GIL".
	Note string `json:"note,omitempty"`
	// Frames is the main thread's, the innermost first. Threads has the other threads', if one rank was asked for.
	Frames  []string   `json:"frames"`
	Threads [][]string `json:"threads,omitempty"`
}

// Stacks returns the stack of every rank of a running job, or of one if rank is not nil.
func (c *Client) Stacks(ctx context.Context, job JobRef, rank *int) (Stacks, error) {
	r := job.request(http.MethodGet, "/stacks")
	if rank != nil {
		r.query.Set("rank", strconv.Itoa(*rank))
	}
	return call[Stacks](ctx, c, r)
}
