package launcher

import (
	"fmt"

	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// noteUnkillable finds workers that outlive SIGKILL, as they do inside a driver or a file system that hangs.
func (s *supervisor) noteUnkillable() {
	if g := s.current; g.alive() && g.unkillable == "" && due(g.goneBy) {
		g.unkillable = fmt.Sprintf("a worker of job %s cannot be killed: of the processes %s, or their children, one is still there %v after SIGKILL",
			s.job.Name, hostlist.Ranges(g.workers.PIDs()), killLimit)
		s.Logger.Warn("this node is unfit", "cause", g.unkillable)
	}
}

// stuck says that workers cannot be killed, for as long as they are there.
func (g *generation) stuck() string {
	if !g.alive() {
		return ""
	}
	return g.unkillable
}

// aloneAndUnfit reports whether this is the launcher of a job of one node, and can run nothing.
func (s *supervisor) aloneAndUnfit() bool {
	_, most := s.job.Spec.Size()
	return s.launch != nil && most == 1 && s.view.Unfit != "" && !s.current.working() && !s.last().succeeded()
}

func (s *supervisor) unfitError() error {
	return &Error{Status: 1, Message: failed("this node is unfit: "+s.view.Unfit, s.failure()).Error()}
}
