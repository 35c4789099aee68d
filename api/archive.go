package api

import (
	"context"
	"net/http"
	"strings"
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

// Text is the failed worker's Log, with its Output if that is not part of it, as a traceback from an error file is not.
func (f PastFailure) Text() string {
	output := strings.TrimSpace(f.Output)
	if strings.Contains(f.Log, output[strings.LastIndexByte(output, '\n')+1:]) {
		return f.Log
	}
	return strings.TrimPrefix(strings.TrimSuffix(f.Log, "\n")+"\n"+output, "\n")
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
