package planner

import (
	"fmt"
	"runtime/debug"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Bug is a failure of the planner itself on one job.
type Bug struct {
	Job, Cause, Stack string
}

// contain runs what is to be decided for one job, and drops all of it if that
// panics. The same state would otherwise kill every coordinator in turn.
// job is nil if it has been deleted.
func (s *step) contain(name string, job *model.Job, decide func()) {
	jobs, shares, events := len(s.Jobs), len(s.Shares), s.events
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		s.Jobs, s.Shares, s.events = s.Jobs[:jobs], s.Shares[:shares], events
		bug := Bug{Job: name, Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		if job == nil {
			s.Bugs = append(s.Bugs, bug)
			return
		}
		delete(s.plans, job.UID)
		previous := s.state.Heads[name]
		head := model.Head{Job: name, UID: job.UID, State: api.Waiting, Cluster: s.state.Cluster}
		if previous != nil {
			head = *previous
		}
		if reason := "the coordinator cannot plan this job (" + brief(bug.Cause) + "): report this with coordd's log, and delete the job if it lasts"; head.Reason != reason {
			head.Reason, head.Updated = reason, s.now.UTC()
			s.Jobs, s.Bugs = append(s.Jobs, model.JobChange{Job: job, Previous: previous, Head: &head}), append(s.Bugs, bug)
		}
	}()
	decide()
}
