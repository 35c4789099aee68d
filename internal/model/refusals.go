package model

import (
	"fmt"
	"slices"

	"github.com/rankcoord/rankcoord/api"
)

// Match refuses a request for a job that does not exist, where job is nil, or
// that is not the one with the request's uid.
func Match(job *Job, ref api.JobRef) error {
	switch {
	case job == nil && ref.UID == "":
		return api.Errorf(api.CodeNotFound, "there is no job %q", ref.Name)
	case job == nil:
		return api.Errorf(api.CodeGone, "job %q has been deleted", ref.Name)
	case ref.UID != "" && ref.UID != job.UID:
		return api.Errorf(api.CodeGone, "the name %q now means another job, with uid %s", ref.Name, job.UID)
	}
	return nil
}

// NotRunning is the refusal that a worker gets from a job with no generation for it.
func NotRunning(job api.Job) error {
	if job.State.Over() {
		return api.Errorf(api.CodeGone, "job %s has %s: %s", job.Name, job.State, job.Reason)
	}
	return api.Errorf(api.CodeWaiting, "job %s is %s: %s", job.Name, job.State, job.Reason)
}

// NoRanks is the refusal that a worker gets on a node which is not in its job's plan.
func NoRanks(job api.Job, node string) error {
	message := fmt.Sprintf("%s has no ranks in generation %d of job %s", node, job.Generation, job.Name)
	if slices.Contains(job.Spares, node) {
		message = fmt.Sprintf("%s is a spare of job %s", node, job.Name)
	}
	return &api.Error{Code: api.CodeWaiting, Message: message, NoRanks: true}
}
