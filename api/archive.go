package api

import (
	"context"
	"net/http"
)

// MaxLogBytes is as much of an Exit's Log as is kept.
const MaxLogBytes = 16 << 10

// PastFailure is the failure that ended a generation, as it is kept once that has gone.
type PastFailure struct {
	Job string `json:"job"`
	// UID tells the jobs that have had one name apart.
	UID string `json:"uid"`
	Failure
}

// LastPlan is the plan that a job had when it succeeded or failed.
type LastPlan struct {
	Plan
	Locality []Locality `json:"locality"`
}

// Failures returns the latest failures of the jobs that have had a name, the
// oldest first. They stay when such a job is deleted or run again.
func (c *Client) Failures(ctx context.Context, job string) ([]PastFailure, error) {
	list, err := call[struct{ Failures []PastFailure }](ctx, c, JobRef{Name: job}.request(http.MethodGet, "/failures"))
	return list.Failures, err
}
