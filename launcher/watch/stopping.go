package watch

import (
	"slices"
	"sync"
	"time"
)

const (
	// stuckTime is for how long a worker must be blocked, and write nothing, to lose the rest of its grace.
	stuckTime = 500 * time.Millisecond
	// A worker that has written busyBytes since the stop is probably saving, and may rest for restTime between writes.
	restTime = 5 * time.Second
)

// hurry kills, once a fault has ended the generation, each worker that cannot use its grace.
// Python runs a signal's handler only when the main thread comes back from a collective, which now it never will.
func (g *generation) hurry(processes Processes) {
	stuck := make([]stuckness, len(g.workers))
	for g.sleep() {
		state := g.state.Load()
		if state.Gone {
			return
		}
		if !state.Stopping {
			for i, w := range g.workers {
				w.mu.Lock()
				stuck[i].before(&w.latest)
				w.mu.Unlock()
			}
		}
		if !state.Stopping || !state.Faulted {
			continue
		}
		var all sync.WaitGroup
		for i, u := range g.measure() {
			if w := g.workers[i]; u.state != 0 && !stuck[i].killed {
				all.Go(func() {
					if stuck[i].add(w.look(askStacks, tick, u.stopped()), u, state.Hung) {
						g.watcher.logger.Info("killing a worker that is blocked, and so cannot stop by itself", "rank", w.rank)
						processes.KillWorker(i)
					}
				})
			}
		}
		all.Wait()
	}
}

// stuckness follows one worker during its grace.
type stuckness struct {
	// first is its usage when the stop began, and last at the latest look.
	first, last usage
	// place is where the worker was last seen. Before the stop, the latest sample waits in pending: see before.
	place, pending place
	// since is when it last showed a sign of life, and moved whether it has run since the stop began.
	since         time.Time
	moved, killed bool
}

// place differs between two samples if the worker's main thread has run.
type place struct {
	stack    stack
	counters counters
}

func placeOf(s *sample) place { return place{s.stack, s.counters(0)} }

// before takes in a sample from before the stop. It lags by one, since the signal is sent a moment before the watcher is told.
func (s *stuckness) before(latest *sample) { s.place, s.pending = s.pending, placeOf(latest) }

// add takes in a look at the worker, and reports whether to kill it. hung says that the generation was ended for a hang.
func (s *stuckness) add(seen observation, u usage, hung bool) bool {
	now := placeOf(&seen.sample)
	if s.since.IsZero() {
		s.first, s.last, s.since = u, u, u.at
	}
	moved := seen.source == answered && (now.counters != s.place.counters || !slices.Equal(now.stack, s.place.stack))
	wrote := u.written != s.last.written
	if s.last, s.moved = u, s.moved || moved; moved {
		s.place = now
	}

	// The culprit of a hang that has not stirred at the signal is as stuck as those that wait for it.
	blocked := u.stopped() || seen.blocked() || hung && !s.moved && seen.source != hookless
	// A save that is under way has waits of its own, for the ranks that are still writing.
	saving := slices.ContainsFunc(seen.threads, stack.saving) || seen.stack.saving() && (s.moved || seen.stack.call() == "" && !hung)
	if moved || wrote || !blocked || saving {
		s.since = u.at
	}
	patience := stuckTime
	if u.written-s.first.written >= busyBytes {
		patience = restTime
	}
	s.killed = u.at.Sub(s.since) >= patience
	return s.killed
}
