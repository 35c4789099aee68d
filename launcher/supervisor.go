package launcher

import (
	"cmp"
	"context"
	"os"
	"reflect"
	"slices"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

const (
	// flushLimit is how long past their grace a signalled supervisor waits for its workers to be gone.
	flushLimit = 5 * time.Second
	// lastReportLimit is how long a signalled supervisor waits for its agent to take its last report.
	lastReportLimit = 5 * time.Second
)

// supervisor is the state of Supervise. One goroutine owns it: each event changes
// a field or two, and settle acts on the whole.
type supervisor struct {
	*Config
	// launch is nil unless the supervisor is part of a launcher.
	launch *Launch
	link   link
	began  time.Time

	// view is the agent's latest word, and job the latest status in any view.
	view api.View
	job  api.Job
	// forecast is the latest that the standbys have been told of.
	forecast *api.Forecast
	// uid is that of the one job that the supervisor serves, once it has chosen.
	uid string
	// reached is set once the agent has answered, and agentErr while it does not.
	reached  bool
	agentErr error
	host     host

	// current is the generation that the agent counts as running here, if any,
	// and previous the last one that it did.
	current, previous *generation
	stopwatch         stopwatch
	// seen is the latest generation that the agent has handed out.
	seen int64
	// report is the latest that was sent, and acked the Clock of the latest that the agent has saved.
	report api.Report
	acked  time.Duration
	// fresh is the Clock of the first report since the agent's return.
	fresh time.Duration

	wait wait
	said progressSaid
	// ending is set once the result is known, and only the workers are waited for.
	ending bool
	result error
	// stoppedBy is the signal that has ended the supervisor, if one has, and killAt when it stops waiting for the workers.
	stoppedBy syscall.Signal
	killAt    time.Time
	// unfit is set if this node cannot take part, and the job goes on without it.
	unfit bool
}

func newSupervisor(cfg *Config) *supervisor {
	return &supervisor{Config: cfg, link: link{news: make(chan news), answerers: cfg.Answerers, answers: make(chan *api.Answer, 1)}, began: time.Now()}
}

// run returns the result once the workers are gone.
func (s *supervisor) run(ctx context.Context) error {
	// The stream stays open while an ended ctx stops the workers.
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer s.Store.follow(nil, nil)
	s.send()
	go s.link.run(background, s.Connect)
	go s.link.pass(background, s.Watcher.Reports())

	for cancelled := ctx.Done(); ; {
		if s.settle(); s.ending && !s.current.alive() {
			break
		}
		select {
		case n := <-s.link.news:
			s.learn(n)
		case exit, open := <-s.current.exits():
			s.workerEnded(exit, open)
		case exit := <-s.Store.reported():
			if g := s.current; g != nil && g.number == exit.Generation {
				g.reported = []api.Exit{exit}
			}
		case at := <-s.stopwatch.collective:
			s.stopwatch.reached(at)
		case lesson := <-s.Standbys.Lessons():
			s.link.teach(&lesson)
		case received := <-s.Signals:
			s.pass(received)
		case err := <-s.host.failed:
			s.host.fatal = err
		case <-cancelled:
			cancelled = nil
			s.end(ctx.Err())
		case <-s.alarm():
		}
	}
	s.clearAway()
	if s.launch == nil {
		s.sendLastReport(ctx)
	}
	return s.result
}

// settle brings the workers, the agent and the user in line with what is known.
func (s *supervisor) settle() {
	s.noteHost()
	if !s.ending {
		s.follow()
	}
	if over, result := s.outcome(); over {
		s.end(result)
	}
	if s.ending && !s.awaitsOthers() {
		s.current.stop(syscall.SIGTERM, s.Grace)
	}
	s.noteUnkillable()
	if s.current.alive() && (due(s.killAt) || s.ending && s.current.unkillable != "") {
		s.current.workers.Kill()
		s.current.gone = true
	}
	s.trackWait()
	s.trackProgress()
	s.prepare()

	// A launcher that is ending leaves the job. Were it to say that its workers
	// are gone, it would answer a roll call as healthy, and be counted on.
	if s.ending && !s.current.alive() {
		return
	}
	if !reflect.DeepEqual(s.describe(), s.report) || due(s.nextBeat()) {
		s.send()
	}
}

// alarm fires when settle next has something to do although nothing has happened.
func (s *supervisor) alarm() <-chan time.Time {
	times := []time.Time{s.nextBeat(), s.wait.sayAt}
	if s.current.alive() {
		times = append(times, s.killAt, s.current.nextStep())
	}
	if !s.ending {
		times = append(times, s.wait.until, s.giveUpAt(), s.explainBy())
	}
	if s.host.lost == nil {
		times = append(times, s.host.lostAt)
	}
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	if first.IsZero() {
		return nil
	}
	return time.After(time.Until(first))
}

// due reports whether a time has been set, and has come.
func due(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// end sets the result, unless there is one.
func (s *supervisor) end(result error) {
	if !s.ending {
		s.ending, s.result = true, result
	}
}

func (s *supervisor) learn(n news) {
	if n.err != nil {
		if s.agentErr == nil && s.current.alive() {
			s.lostAgent(n.err)
		}
		s.agentErr = n.err
		return
	}
	if s.agentErr != nil {
		s.send() // a new stream begins with a report that may be older than the time which the agent gives
		s.fresh = s.report.Clock
	}
	s.reached, s.agentErr, s.acked = true, nil, n.Ack
	if n.View != nil {
		s.view = *n.View
		if job := s.view.Job; job != nil {
			s.job = *job
			// A command that has not started yet may still get a later job of the same name.
			if !s.Once && !job.State.Over() {
				s.uid = job.UID
			}
		}
		s.current.noteWhy(&s.job)
	}
	s.heed(n.Update)
}

// describe returns the report that is true now, with the Clock of the latest.
func (s *supervisor) describe() api.Report {
	report := api.Report{Clock: s.report.Clock, Seen: s.seen, StopsWithin: s.Grace + killLimit, Last: s.ending || s.Once && s.last() != nil}
	if g := s.current; g != nil {
		report.Running, report.Ranks, report.Paused = g.number, g.unended, g.paused()
		report.Start, report.Unkillable = s.stopwatch.Start, g.stuck()
	}
	if g := s.last(); g != nil {
		report.Exits = slices.Concat(g.notice, g.ended, g.reported)
	}
	return report
}

func (s *supervisor) send() {
	s.report = s.describe()
	s.report.Clock = max(time.Since(s.began), s.report.Clock+1)
	s.notePause()
	s.link.send(s.uid, s.report)
}

// sendLastReport waits until the agent has the end of the workers. If the stream
// were to close without it, the agent would report them as killed.
func (s *supervisor) sendLastReport(ctx context.Context) {
	if s.seen == 0 {
		return
	}
	s.send()
	var limit <-chan time.Time
	if s.stoppedBy != 0 || s.last() == nil || len(s.last().ended) == 0 {
		limit = time.After(lastReportLimit)
	}
	defer s.say("")
	for s.acked < s.report.Clock {
		select {
		case n := <-s.link.news:
			if s.acked = n.Ack; n.err != nil {
				s.say("still trying to report the workers' end: " + n.err.Error())
			}
			continue
		case received := <-s.Signals:
			if _, stops := s.classify(received, false); !stops {
				continue
			}
		case <-limit:
		case <-ctx.Done():
		}
		s.Logger.Warn("the agent was not told that the workers have ended", "job", s.job.Name)
		return
	}
}

// pass hands a signal on. The first of the StopSignals ends the supervisor, and a second interrupt the grace.
func (s *supervisor) pass(received os.Signal) {
	sig, stops := s.classify(received, s.current.alive())
	switch g := s.current; {
	case !g.alive():
	case sig == syscall.SIGTERM && (g.notice != nil || g.stoppedBy == sig):
		// The workers get it once, since a second may cut their saving short.
	case sig == syscall.SIGTERM && g.working() && !s.Once:
		s.giveNotice()
	case stops && g.working():
		s.Logger.Info("stopping the workers", "signal", sig, "grace", s.Grace)
		g.stop(sig, s.Grace)
	case s.stoppedBy != 0 && sig == syscall.SIGINT:
		g.workers.Kill()
	default:
		g.workers.Signal(sig)
	}
	if stops && s.stoppedBy == 0 {
		s.stoppedBy, s.killAt = sig, time.Now().Add(noticeLimit+s.Grace+flushLimit)
		s.end(stoppedBy(sig))
	}
}

// last is the latest generation that was started here, if any was.
func (s *supervisor) last() *generation { return cmp.Or(s.current, s.previous) }
