package launcher

import (
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/watch"
)

// progressSaid is what the user has last been told of the job's ranks.
type progressSaid struct {
	generation int64
	stall      *api.Stall
	slow       []api.SlowRank
}

// trackProgress tells the watcher how the workers stand, and the user what the coordinator has made of its reports.
func (s *supervisor) trackProgress() {
	g, job := s.last(), &s.job
	if g == nil {
		return
	}
	failed := job.Failure != nil && job.Failure.Generation == g.number
	s.Watcher.Follow(watch.State{
		Unended: g.unended, Paused: g.paused(), Stopping: g.stopping, Gone: g.gone,
		Faulted: failed || g.failure() != nil || job.Faulted >= g.number, Hung: failed && job.Failure.Hang != "",
	})
	if s.said.generation != job.Generation || job.State != api.Running && job.State != api.Degraded {
		s.said = progressSaid{generation: job.Generation}
	}
	if !s.Once {
		s.sayStall(job.Stall)
		s.saySlow(job.Slow)
	}
}

func (s *supervisor) sayStall(stall *api.Stall) {
	switch {
	case stall == nil && s.said.stall != nil:
		s.said.stall = nil
		s.Logger.Info("the ranks advance again")
	case stall != nil && stall.Verdict != api.VerdictWorking && !stall.Same(s.said.stall):
		s.said.stall = stall
		logger := s.Logger
		if len(stall.Culprits) > 0 && len(stall.Culprits[0].Stack) > 0 {
			const mostFrames = 8
			stack := stall.Culprits[0].Stack
			logger = logger.With("stack", stack[:min(len(stack), mostFrames)])
		}
		logger.Warn(stall.Summary)
	}
}

func (s *supervisor) saySlow(slow []api.SlowRank) {
	for _, rank := range slow {
		if !slices.ContainsFunc(s.said.slow, func(said api.SlowRank) bool { return said.Rank == rank.Rank }) {
			s.Logger.Warn(rank.String())
		}
	}
	s.said.slow = slow
}
