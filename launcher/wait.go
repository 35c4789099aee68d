package launcher

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// quietWait is how long a wait lasts before it is worth a message. The delay
// keeps quick starts quiet, and gathers a burst of arrivals into one line.
const quietWait = 500 * time.Millisecond

// wait is the state of a supervisor that has no workers, and what it has said of that.
type wait struct {
	// until is when the present wait for the job to form runs out, or zero if it does not.
	until time.Time
	// overtime is how much of that it owes to a last call.
	overtime time.Duration
	// said is the last message, and the next is due at sayAt.
	said  string
	sayAt time.Time
	// generation is the latest that the job has been seen to reach.
	generation int64
	// blamed is the latest generation whose failure has been told of.
	blamed int64
}

// timeoutApplies is false while workers run here, and for a launcher that is a
// spare or has finished while they run elsewhere.
func (s *supervisor) timeoutApplies() bool {
	switch {
	case s.Timeout == 0 || s.ending || s.current.alive() && s.current.stuck() == "":
		return false
	case s.launch == nil:
		return s.last() == nil
	default:
		return s.view.Node == "" || s.host.away || s.job.State != api.Running
	}
}

// trackWait starts and stops the timeout, and says whatever is new about the wait.
func (s *supervisor) trackWait() {
	w := &s.wait
	if !s.timeoutApplies() {
		w.until, w.overtime = time.Time{}, 0
	} else {
		overtime := s.overtime()
		w.until, w.overtime = cmp.Or(w.until, time.Now().Add(s.Timeout)).Add(overtime-w.overtime), overtime
	}
	if later := s.job.RestartAt.Add(s.Timeout); s.launch != nil && !w.until.IsZero() && later.After(w.until) {
		w.until = later // a job that is putting its restart off is not failing to form
	}

	s.sayFailure()
	if w.generation != s.job.Generation { // the news of a generation comes before the node's ranks in it
		w.generation, w.sayAt = s.job.Generation, time.Time{}
	}
	if due(w.sayAt) {
		w.sayAt = time.Time{}
		s.say(s.situation())
	} else if w.sayAt.IsZero() && s.situation() != w.said {
		w.sayAt = time.Now().Add(quietWait)
	}
}

// overtime keeps a launcher from giving up on an elastic job that has its minimum.
// The coordinator ends the last call at the launcher's timeout, but by another clock.
func (s *supervisor) overtime() time.Duration {
	const timeToForm = 5 * time.Second
	job := &s.job
	if s.launch == nil || job.Generation > 0 || job.Spec.LastCall == nil {
		return 0
	}
	fewest, _ := job.Spec.Size()
	if arrived, err := hostlist.Parse(job.Arrived); err != nil || arrived.Len() < fewest {
		return 0
	}
	return time.Duration(*job.Spec.LastCall) + timeToForm
}

func (s *supervisor) say(what string) {
	switch {
	case what == s.wait.said:
	case s.Waiting != nil:
		s.Waiting(what)
	case what != "":
		s.Logger.Info(what)
	}
	s.wait.said = what
}

// situation says what this supervisor is waiting for, or is "" if all is well.
func (s *supervisor) situation() string {
	switch job := &s.job; {
	case s.ending, s.Once && s.last() != nil:
		return ""
	case s.agentErr != nil && s.current == nil:
		return s.agentErr.Error()
	case s.view.Error != nil:
		return s.view.Error.Message
	case job.UID == "" && s.view.Outage != nil:
		return s.view.Outage.Cause
	case job.UID == "":
		return "the agent has not answered yet"
	case job.State != api.Running:
		return fmt.Sprintf("job %s is %s: %s", job.Name, job.State, s.describeWait())
	case s.view.Node == "" || s.current != nil:
		return ""
	case s.view.Unfit != "":
		return fmt.Sprintf("job %s is running on other nodes; %s is unfit: %s", job.Name, s.view.Node, s.view.Unfit)
	case s.launch != nil && s.previous == nil || slices.Contains(job.Spares, s.view.Node):
		return fmt.Sprintf("job %s is running on other nodes; %s stands by as a spare", job.Name, s.view.Node)
	default:
		return fmt.Sprintf("%s has no ranks to run in generation %d of job %s", s.view.Node, job.Generation, job.Name)
	}
}

// describeWait adds, to the coordinator's reason, the expected nodes that have not come.
func (s *supervisor) describeWait() string {
	job := &s.job
	if job.Generation > 0 || s.launch == nil || len(s.launch.Expected) == 0 {
		return job.Reason
	}
	arrived, err := hostlist.Parse(job.Arrived + " " + job.Unfit)
	if err != nil {
		return job.Reason
	}
	expected := s.launch.Expected
	missing := slices.DeleteFunc(slices.Clone(expected), arrived.Contains)
	// Launchers that were given other names would all seem to be missing.
	if len(missing) == 0 || len(expected)-len(missing) < arrived.Len() {
		return job.Reason
	}
	return fmt.Sprintf("%s; missing from the Slurm step: %s", job.Reason, hostlist.Brief(missing))
}

// sayFailure tells once of each generation's failure, which may be another node's.
// It waits until the job has moved on: while workers are stopping, an earlier error may come to light.
func (s *supervisor) sayFailure() {
	job, f := &s.job, s.job.Failure
	if f == nil || s.Once || s.ending || f.Generation <= s.wait.blamed ||
		f.Generation == job.Generation && job.State != api.Degraded && job.RestartAt.IsZero() {
		return
	}
	s.wait.blamed = f.Generation
	logger := s.Logger.With("generation", f.Generation)
	if line := f.LastLine(); line != "" {
		logger = logger.With("last_line", line)
	}
	logger.Warn(f.String())
}
