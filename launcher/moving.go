package launcher

import (
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

const (
	// noticeLimit is how long a supervisor that must stop waits for its job to hear of that.
	noticeLimit = 2 * time.Second
	// killLimit is how long workers may outlive their grace before they count as
	// unkillable. One that has much memory to give back takes some seconds.
	killLimit = 20 * time.Second
)

// departure is how far the stopping of a generation's workers has got.
type departure struct {
	// notice tells the job that this supervisor is leaving, and stopAt is when it stops its workers if that has not got through.
	notice []api.Exit
	stopAt time.Time
	// stoppedBy is the signal that the workers have been stopped with, and goneBy when they should be gone.
	stoppedBy syscall.Signal
	goneBy    time.Time
	// unkillable is set once they have outlived that, and says so.
	unkillable string
}

// giveNotice begins a planned move.
//
// Were the workers stopped first, their peers would fail for want of them, and lose all
// since the last checkpoint. So the job ends the generation, and every rank is signalled together.
func (s *supervisor) giveNotice() {
	g, now := s.current, time.Now()
	s.Logger.Info("stopping the workers, together with the job's others", "signal", syscall.SIGTERM, "grace", s.Grace)
	g.stopAt = now.Add(noticeLimit)
	g.notice = []api.Exit{{Generation: g.number, Rank: g.unended[0], Status: 128 + int(syscall.SIGTERM), Time: now.UTC(), Leaving: true}}
}

// awaitsOthers reports whether the workers should run until the notice has ended their generation.
func (s *supervisor) awaitsOthers() bool {
	g := s.current
	return g.working() && g.notice != nil && !due(g.stopAt) && s.wanted() == g.number && s.view.Outage == nil && s.agentErr == nil
}

// nextStep is when a departure goes further although nothing has happened, or zero.
func (g *generation) nextStep() time.Time {
	switch {
	case !g.stopping:
		return g.stopAt
	case g.unkillable == "":
		return g.goneBy
	}
	return time.Time{}
}
