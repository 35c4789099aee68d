package watch

import (
	"slices"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// frozenAfter is a gap between ticks which shows that the supervisor was suspended, and its workers with it.
	frozenAfter = 2 * time.Second
	// A node reports every quietPeriod while its ranks do not advance, and otherwise every paceWindow. Each
	// period grows by perNode for every node of the job, so that the leader gets at most 2,000 reports a second.
	quietPeriod, perNode = 500 * time.Millisecond, 500 * time.Microsecond
	// idleAfter is when a node whose workers show no sign of torch.distributed goes back to the longer period.
	idleAfter = 15 * time.Second
)

// reporter is the state of a generation's reporting.
type reporter struct {
	*generation
	// moved is when a rank last advanced, and stage the furthest that any had then reached.
	moved time.Time
	stage model.Stage
	// awake is when the last step ended.
	awake              time.Time
	measured, reported time.Time
	// saidQuiet is whether the last report told of a pause.
	saidQuiet bool
}

func (r *reporter) step(state *State) {
	defer func() { r.awake = time.Now() }()
	now := time.Now()
	if state.Paused || now.Sub(r.awake) > frozenAfter {
		r.moved = now
	}
	r.noteAdvances()
	quiet := now.Sub(r.moved)
	period := quietPeriod
	if quiet < model.QuietAfter || quiet > idleAfter && r.stage == model.Unjoined {
		period = paceWindow
	}
	period += time.Duration(r.nodes) * perNode

	// What the workers are doing shows only over time, so measuring begins before there is anything to report.
	switch {
	case quiet < model.QuietAfter/2:
		for _, w := range r.workers {
			w.history, w.entries = nil, nil
		}
	case now.Sub(r.measured) >= quietPeriod && (quiet < idleAfter || now.Sub(r.reported) >= period):
		r.measured = now
		for i, u := range r.measure() {
			r.workers[i].history = r.workers[i].history.with(u)
		}
	}
	if isQuiet := quiet >= model.QuietAfter; isQuiet != r.saidQuiet || now.Sub(r.reported) >= period {
		report := r.describe(state, isQuiet)
		// Examining takes time, in which a rank may have advanced.
		if r.noteAdvances(); isQuiet && r.moved.Before(now.Add(-model.QuietAfter)) {
			report.Quiet = time.Since(r.moved)
		}
		report.Within = paceWindow + time.Duration(r.nodes)*perNode
		r.send(report)
		r.reported, r.saidQuiet = now, report.Quiet > 0
	}
}

func (r *reporter) noteAdvances() {
	moved, stage := r.moved, model.Unjoined
	for _, w := range r.workers {
		w.mu.Lock()
		if stage = max(stage, w.counters.stage); w.advanced.After(moved) {
			moved = w.advanced
		}
		w.mu.Unlock()
	}
	if r.stage == model.Communicating {
		r.watcher.learn(moved.Sub(r.moved))
	}
	r.moved, r.stage = moved, stage
}

func (r *reporter) describe(state *State, quiet bool) model.Progress {
	report := model.Progress{
		Generation: r.number, Longest: r.watcher.learn(0), HangTimeout: r.watcher.hangTimeout,
		Groups: r.groups(), Ranks: make([]model.RankProgress, len(r.workers)),
	}
	var mu sync.Mutex
	index := func(g model.ProcessGroup) int {
		mu.Lock()
		defer mu.Unlock()
		if !slices.Contains(report.Groups, g) {
			report.Groups = append(report.Groups, g)
		}
		return slices.Index(report.Groups, g)
	}
	var all sync.WaitGroup
	for i, w := range r.workers {
		rank := &report.Ranks[i]
		w.mu.Lock()
		rank.Rank, rank.Stage, rank.Pace = w.rank, w.counters.stage, w.pace.report()
		w.mu.Unlock()
		switch {
		case !slices.Contains(state.Unended, w.rank):
			rank.Activity, rank.Doing, rank.PID, rank.Pace = model.Exited, "has exited", w.pid(), model.Pace{}
		case quiet:
			all.Go(func() { w.examine(rank, index) })
		}
	}
	all.Wait()
	return report
}

// send never waits, since a report makes the one before it worthless.
func (r *reporter) send(report model.Progress) {
	for {
		select {
		case r.watcher.reports <- report:
			return
		case <-r.watcher.reports:
		}
	}
}
