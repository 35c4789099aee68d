package launcher

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// waiting reports whether the join timeout applies. It does not while workers
// run here, nor to a spare or a finished node while they run elsewhere.
func (r *run) waiting() bool {
	if r.ending || r.current.alive() {
		return false
	}
	return r.member == nil || r.lost != nil || r.job.State != api.Running
}

// trackWait starts and stops the join timeout, and schedules a message when
// there is something new to say. The delay keeps quick starts quiet, and
// gathers a burst of arrivals into one line.
func (r *run) trackWait() {
	if !r.waiting() {
		r.joinBy = time.Time{}
	} else if r.joinBy.IsZero() {
		r.joinBy = time.Now().Add(r.JoinTimeout)
	}
	if r.announce == nil && r.situation() != r.announced {
		r.announce = time.After(quietWait)
	}
}

func (r *run) sayWait() {
	now := r.situation()
	if now != r.announced && now != "" {
		r.Logger.Info(now)
	}
	r.announce, r.announced = nil, now
}

// situation says what this launcher is waiting for, or is "" if all is well.
func (r *run) situation() string {
	switch {
	case r.ending:
		return ""
	case r.job.State != api.Running:
		return fmt.Sprintf("job %s is %s: %s", r.job.Name, r.job.State, describeWait(r.job, r.Expected))
	case r.member != nil && r.current == nil:
		return fmt.Sprintf("job %s is running on other nodes; %s stands by as a spare", r.job.Name, r.member.Name())
	default:
		return ""
	}
}

// describeWait adds, to the coordinator's reason, the expected nodes that have not come.
func describeWait(job api.Job, expected []string) string {
	arrived, err := hostlist.Parse(job.Arrived)
	if err != nil || job.Generation > 0 {
		return job.Reason
	}
	missing := slices.DeleteFunc(slices.Clone(expected), arrived.Contains)
	// Launchers that were given other names would all seem to be missing.
	if len(missing) == 0 || len(expected)-len(missing) < arrived.Len() {
		return job.Reason
	}
	return fmt.Sprintf("%s; missing from the Slurm step: %s", job.Reason, hostlist.Brief(missing))
}

func (r *run) timeOut() {
	var cause string
	switch {
	case r.lost != nil && r.last().succeeded():
		r.Logger.Warn("this node's workers succeeded, but the coordinator was not there to be told", "address", r.Address)
		r.end(nil)
		return
	case r.lost != nil:
		cause = fmt.Sprintf("cannot reach the coordinator at %s: %v", r.Address, r.lost)
	case r.member == nil:
		cause = fmt.Sprintf("could not register with the coordinator at %s; check that this node can reach its other ports too", r.Address)
	default:
		cause = describeWait(r.job, r.Expected)
	}
	r.end(failed(fmt.Sprintf("gave up on job %s at the join timeout of %v (--rdzv-conf join_timeout=SECONDS changes it): %s",
		r.job.Name, r.JoinTimeout, cause), r.failure()))
}

// sayFailure tells once of each generation's first failure, which may be another node's.
func (r *run) sayFailure(job *api.Job) {
	f, known := job.Failure, r.job.Failure
	if f == nil || job.State.Over() || r.ending || known != nil && known.Generation == f.Generation {
		return
	}
	logger := r.Logger.With("generation", f.Generation)
	if output := strings.TrimSpace(f.Output); output != "" {
		logger = logger.With("last_line", output[strings.LastIndexByte(output, '\n')+1:])
	}
	logger.Warn(f.String())
}
