package launcher

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/probe/device"
)

// statusCannotRun is what a shell gives for a command that it has found and cannot execute.
const statusCannotRun = 126

// generation is this node's part in one plan. Its predicates accept nil, which is no part.
type generation struct {
	number  int64
	workers Workers
	// stopping is set once the workers have been told to end, and gone once they all have.
	stopping, gone bool
	// unended lists the ranks that have no exit, and ended has the others' exits.
	// Reports share both, so they are replaced and never changed.
	unended []int
	ended   []api.Exit
	// reported has a failure that some rank, perhaps on another node, has written to PyTorch's store here.
	// It is only passed on: the coordinator decides whether it ends the generation.
	reported []api.Exit
	departure
	// finishedAt is the Clock of the first report in which every worker had succeeded.
	finishedAt time.Duration

	// revokedAt is when the agent took the workers' ranks back. why is the job's reason for that, once it is known.
	revokedAt time.Time
	why       string
	permit
}

// alive reports whether any worker may be left.
func (g *generation) alive() bool { return g != nil && !g.gone }

// working reports whether the workers may yet all succeed.
func (g *generation) working() bool { return g.alive() && !g.stopping }

func (g *generation) succeeded() bool { return g != nil && len(g.unended) == 0 && g.failure() == nil }

// failure is the earliest error of this node's workers, if they have had one.
func (g *generation) failure() (earliest *api.Exit) {
	for i, exit := range g.ended {
		if exit.Status != 0 && (earliest == nil || exit.Precedes(*earliest)) {
			earliest = &g.ended[i]
		}
	}
	return earliest
}

func (g *generation) exits() <-chan api.Exit {
	if !g.alive() {
		return nil
	}
	return g.workers.Exits()
}

func (g *generation) stop(sig syscall.Signal, grace time.Duration) {
	if g.working() {
		g.stopping, g.stoppedBy, g.goneBy = true, sig, time.Now().Add(grace+killLimit)
		g.workers.Stop(sig, grace)
	}
}

func (g *generation) record(exit api.Exit) {
	g.unended = slices.DeleteFunc(slices.Clone(g.unended), func(rank int) bool { return rank == exit.Rank })
	g.ended = append(slices.Clip(g.ended), exit)
}

// noteWhy keeps the job's reason for ending the generation, which the next one's start will replace.
func (g *generation) noteWhy(job *api.Job) {
	if g != nil && job.Generation == g.number && job.State != api.Running {
		g.why, _, _ = strings.Cut(job.Reason, "; ")
	}
}

// wanted returns the generation whose workers should be running here, or 0.
func (s *supervisor) wanted() int64 {
	if len(s.view.Assignments) == 0 {
		return 0
	}
	return s.view.Assignments[0].Generation
}

// follow stops workers that the agent no longer wants and, once they are gone, starts those that it does.
func (s *supervisor) follow() {
	if s.host.fatal != nil {
		return // whatever the agent says now is about another store
	}
	number := s.wanted()
	s.seen = max(s.seen, number)
	s.Store.follow(s.view.Assignments, s.current)
	if g := s.current; g != nil {
		// The news that the job has succeeded may come after the ranks are taken
		// back, and what the workers have detached must live to hear it.
		undecided := g.succeeded() && number == 0 && !s.view.Ended && s.job.Generation <= g.number
		if number == g.number || undecided {
			return
		}
		if g.working() {
			g.revokedAt = time.Now()
			g.stop(syscall.SIGTERM, s.Grace)
		}
		if g.alive() || s.Once && g.succeeded() {
			s.stopwatch.hold(number)
			return
		}
		s.retire()
	}
	if fresh := s.previous == nil || !s.Once && number > s.previous.number; number != 0 && fresh && !s.job.State.Over() {
		s.start(s.view.Assignments)
	}
}

// retire lets go of a generation whose workers are gone, and kills what they detached.
func (s *supervisor) retire() {
	if s.current.succeeded() {
		s.current.workers.Kill()
	}
	s.previous, s.current = s.current, nil
	s.Store.follow(s.view.Assignments, nil)
}

func (s *supervisor) start(assignments []api.Assignment) {
	first, began := assignments[0], time.Now()
	g := &generation{number: first.Generation}
	for _, a := range assignments {
		g.unended = append(g.unended, a.Rank)
	}
	if s.uid = first.UID; s.job.UID != first.UID {
		s.job = api.Job{Name: first.Job, UID: first.UID, State: api.Running, Generation: first.Generation}
	}
	s.sayFailure()
	s.say("")
	s.Logger.Info("starting workers", "job", first.Job, "generation", first.Generation, "node", first.Node,
		"ranks", hostlist.Ranges(g.unended), "world_size", first.WorldSize, "devices", describeDevices(assignments))
	for _, warning := range first.Warnings {
		s.Logger.Warn(warning)
	}

	fitted, err := s.fit(s.Store.tell(assignments))
	if err == nil {
		g.workers, err = s.Start(fitted)
	}
	if err == nil {
		s.current = g
		s.stopwatch.started(first, g.workers, began, s.Watcher.FirstCollective())
		return
	}
	// This is the node's fault and not the workers'. A launcher leaves, so that a
	// spare can take over; a daemon's node stays, so its job must hear of a failure.
	if s.launch != nil {
		s.Logger.Warn("leaving the job, since the workers cannot be started here", "cause", err)
	} else if !s.Once {
		g.record(api.Exit{Generation: g.number, Rank: first.Rank, Status: statusCannotRun, Output: err.Error(), Time: time.Now()})
	}
	g.gone, s.previous, s.unfit = true, g, true
	s.end(fmt.Errorf("start the workers: %w", err))
}

// describeDevices names the workers' devices as --device would, in local-rank order.
func describeDevices(assignments []api.Assignment) string {
	kind := assignments[0].Device.Kind
	if kind == device.CPU {
		return string(kind)
	}
	var indices []string
	for _, a := range assignments {
		for _, d := range workerenv.OwnDevices(a) {
			indices = append(indices, strconv.Itoa(d.Index))
		}
	}
	return fmt.Sprintf("%s:%s", kind, strings.Join(indices, ","))
}

// workerEnded takes one value from the workers' Exits.
func (s *supervisor) workerEnded(exit api.Exit, open bool) {
	g := s.current
	switch {
	case !open:
		g.gone = true
	case s.launch != nil && s.stoppedBy != 0, g.notice != nil:
		// The node is leaving, which costs the job no restart.
	case g.stopping && exit.Status == 0:
		// A worker that exits 0 on being stopped has not finished its work.
	default:
		if g.record(s.withLog(exit)); exit.Status != 0 {
			g.stop(syscall.SIGTERM, s.Grace)
		} else if g.succeeded() {
			g.stopping = true
			g.workers.Finish()
			s.send()
			g.finishedAt = s.report.Clock
		}
	}
}

// clearAway deals with what the last workers have left, once the result is known.
func (s *supervisor) clearAway() {
	s.say("")
	g := s.current
	switch {
	case g == nil:
		return
	case g.succeeded() && s.result == nil:
		for _, p := range g.workers.Release() {
			s.Logger.Warn("leaving a process that a worker detached running", "pid", p.PID, "command", p.Command)
		}
		s.previous, s.current = g, nil
		return
	case len(g.unended) > 0 && g.failure() == nil && g.notice == nil && g.revokedAt.IsZero() && !s.job.State.Over():
		// The job goes on, and would wait for these ranks for ever.
		g.record(api.Exit{
			Generation: g.number, Rank: g.unended[0], Status: 128 + int(cmp.Or(s.stoppedBy, syscall.SIGTERM)),
			Output: "its supervisor stopped it: " + s.result.Error(), Time: time.Now(),
		})
	}
	s.retire()
}
