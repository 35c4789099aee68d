package launcher

import (
	"cmp"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/supervise"
)

const (
	// agentAllowance is how long workers run while their agent does not. After a
	// minute the coordinator gives their ranks away.
	agentAllowance = 45 * time.Second
	// longestPause is how long workers stay paused where no Timeout is set.
	longestPause = 10 * time.Minute
	// askEvery is how often the agent is asked whether paused workers may resume.
	askEvery = 250 * time.Millisecond
)

// permit is for how long a generation's workers may run. It works as a lease: the
// time counts from a report that the agent has answered, so an answer that was
// slow to be read extends nothing. Their keeper pauses them when it runs out.
type permit struct {
	// until is zero if there is no limit.
	until time.Time
	// length is what the agent last gave, or 0.
	length time.Duration
	// startedAt is the Clock of the first report that told of the workers. The time never counts from
	// before it: a supervisor that waits for its job sends no reports, so the one before may be old.
	startedAt time.Duration
	// askedAt is the Clock of the first report that told of the present pause, if that has been sent.
	askedAt time.Duration
}

// paused reports whether the workers may have been paused. The keeper's timer is never the earlier.
func (g *generation) paused() bool { return g != nil && due(g.until) }

func (g *generation) runUntil(t time.Time) {
	if g.until = t; t.IsZero() {
		g.workers.RunFor(supervise.Forever)
	} else {
		g.workers.RunFor(time.Until(t))
	}
}

// heed pauses, resumes or extends the workers' time as an update says.
func (s *supervisor) heed(update api.Update) {
	g := s.current
	if g == nil {
		return
	}
	g.length = update.RunFor
	switch paused := g.paused(); {
	case update.Pause && !paused:
		g.runUntil(time.Now())
	case update.Pause, paused && (g.askedAt == 0 || update.Ack < g.askedAt || s.wanted() != g.number):
		// Only the answer to a report of the pause can end it, and only for workers that are still wanted.
	case update.Ack < s.fresh:
		// The time that the workers had while the agent was away holds until it answers a recent report.
	default:
		if paused && g.askedAt != 0 {
			s.Logger.Warn("resuming the workers, which still have their ranks")
		}
		var until time.Time
		if update.RunFor > 0 && !s.host.down {
			until = s.began.Add(max(update.Ack, g.startedAt) + update.RunFor)
		}
		if g.askedAt = 0; until != g.until {
			g.runUntil(until)
		}
	}
}

// notePause is called with each report that is sent.
func (s *supervisor) notePause() {
	g := s.current
	if g != nil {
		g.startedAt = cmp.Or(g.startedAt, s.report.Clock)
	}
	if s.report.Paused && g.askedAt == 0 {
		g.askedAt = s.report.Clock
		if g.working() {
			s.Logger.Warn("the workers are paused: this node is out of touch with its job, and another may be given its ranks")
		}
	}
}

// lostAgent lets the workers run through a restart of the agent. A launcher's
// agent ends only with its store, and then nobody is left to give ranks away.
func (s *supervisor) lostAgent(cause error) {
	switch g := s.current; {
	case g.paused():
	case s.launch != nil:
		g.length = 0
		g.runUntil(time.Time{})
	default:
		s.Logger.Warn("lost the agent; the workers keep running while it is tried again", "cause", cause)
		g.length = 0
		g.runUntil(time.Now().Add(agentAllowance))
	}
}

// nextBeat is when to report although nothing has changed, or zero for never.
func (s *supervisor) nextBeat() time.Time {
	g, sent := s.current, s.began.Add(s.report.Clock)
	switch {
	case g == nil:
		return time.Time{}
	case g.paused():
		return sent.Add(askEvery)
	case g.length > 0:
		return sent.Add(g.length / 4)
	default:
		return g.until
	}
}

// giveUpAt is when paused workers are killed for want of word, or zero if none are paused.
func (s *supervisor) giveUpAt() time.Time {
	if g := s.current; g.working() && g.paused() {
		if s.launch == nil {
			return g.until.Add(longestPause)
		}
		return g.until.Add(cmp.Or(s.Timeout, longestPause))
	}
	return time.Time{}
}
