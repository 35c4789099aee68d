package launcher

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// generation is this node's part in one plan. Its methods accept nil, which is no part.
type generation struct {
	number int64
	// workers is nil once every process is gone.
	workers  Workers
	stopping bool
	// unfinished counts the workers that have not ended with status 0.
	unfinished int
	failure    *api.Failure
}

// alive reports whether any process may be left.
func (g *generation) alive() bool { return g != nil && g.workers != nil }

// working reports whether the workers may yet all succeed.
func (g *generation) working() bool { return g.alive() && !g.stopping }

func (g *generation) succeeded() bool { return g != nil && g.unfinished == 0 }

func (g *generation) exits() <-chan api.Exit {
	if !g.alive() {
		return nil
	}
	return g.workers.Exits()
}

func (g *generation) stop(sig syscall.Signal, grace time.Duration) {
	if g.working() {
		g.stopping = true
		g.workers.Stop(sig, grace)
	}
}

// followAgent stops workers that the agent no longer wants and, once they are
// gone, starts those that it does.
func (r *run) followAgent() (changed <-chan struct{}) {
	wanted, changed := r.member.Take()
	if r.current != nil {
		if len(wanted) > 0 && wanted[0].Generation == r.current.number {
			return changed
		}
		r.current.stop(syscall.SIGTERM, r.Grace)
		if r.current.alive() {
			return changed
		}
		r.member.Stopped()
		r.previous, r.current = r.current, nil
		wanted, changed = r.member.Take()
	}
	if len(wanted) > 0 {
		r.start(wanted)
	}
	return changed
}

func (r *run) start(assignments []api.Assignment) {
	first := assignments[0]
	ranks := make([]int, len(assignments))
	for i, a := range assignments {
		ranks[i] = a.Rank
	}
	r.Logger.Info("starting workers", "job", first.Job, "generation", first.Generation,
		"node", first.Node, "ranks", hostlist.Ranges(ranks), "world_size", first.WorldSize)
	for _, warning := range first.Warnings {
		r.Logger.Warn(warning)
	}
	workers, err := r.Start(assignments)
	if err != nil {
		// This is the node's fault and not the workers': leaving lets a spare take over.
		r.Logger.Warn("leaving the job, since the workers cannot be started here", "cause", err)
		r.end(fmt.Errorf("start the workers: %w", err))
		r.unfit = true
		return
	}
	r.current = &generation{number: first.Generation, workers: workers, unfinished: len(assignments)}
}

// workerEnded takes one value from the workers' Exits.
func (r *run) workerEnded(ctx context.Context, exit api.Exit, open bool) {
	g := r.current
	switch {
	case !open:
		g.workers = nil
		return
	case g.stopping:
		return
	case exit.Status != 0:
		g.failure = &api.Failure{Exit: exit, Node: r.member.Name()}
	default:
		g.unfinished--
	}
	go func() {
		if err := r.member.Exit(ctx, exit); err != nil && ctx.Err() == nil {
			r.Logger.Debug("a worker's end was not recorded", "rank", exit.Rank, "cause", err)
		}
	}()
	if g.failure != nil || g.succeeded() {
		// After success this clears away whatever the workers left running.
		g.stop(syscall.SIGTERM, r.Grace)
	}
}
