package watch

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	tick = 100 * time.Millisecond
	// frozenAfter is a gap between ticks which shows that the supervisor was suspended, and its workers with it.
	frozenAfter = 2 * time.Second
	// A node reports every quietPeriod during a pause, and otherwise every paceWindow. A large job's
	// nodes take perNode longer for each of them, so that the leader gets at most 2,000 reports a second.
	quietPeriod, perNode = 500 * time.Millisecond, 500 * time.Microsecond
	// idleAfter is when a node whose workers show no sign of torch.distributed goes back to the longer period.
	idleAfter = 15 * time.Second
)

// generation watches one generation's workers.
type generation struct {
	watcher *Watcher
	number  int64
	nodes   int
	workers []*worker // by local rank
	state   atomic.Pointer[State]
	ctx     context.Context
	end     context.CancelFunc

	mu              sync.Mutex
	uncommunicative map[*worker]bool
	firstCollective chan time.Time
}

func newGeneration(w *Watcher, assignments []api.Assignment) *generation {
	g := &generation{
		watcher: w, number: assignments[0].Generation, nodes: assignments[0].Nodes,
		uncommunicative: map[*worker]bool{}, firstCollective: make(chan time.Time, 1),
	}
	g.ctx, g.end = context.WithCancel(context.Background())
	var state State
	for _, a := range assignments {
		worker := &worker{rank: a.Rank}
		g.workers, g.uncommunicative[worker], state.Unended = append(g.workers, worker), true, append(state.Unended, a.Rank)
	}
	g.state.Store(&state)
	return g
}

func (g *generation) noteCollective(w *worker) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.uncommunicative[w] {
		if delete(g.uncommunicative, w); len(g.uncommunicative) == 0 {
			g.firstCollective <- time.Now()
		}
	}
}

// run reports on the workers until they are stopped, and then sees to those that cannot stop.
// A node whose workers have all succeeded goes on reporting, since others may wait for them.
func (g *generation) run(processes Processes) {
	for i, pid := range processes.PIDs() {
		g.workers[i].mu.Lock()
		g.workers[i].started = pid
		g.workers[i].mu.Unlock()
	}
	// Reporting may be held up by a worker that does not answer, and stopping must not be.
	go g.hurry(processes)
	r := reporter{generation: g, moved: time.Now(), awake: time.Now(), reported: time.Now()}
	for g.sleep() {
		state := g.state.Load()
		if state.Stopping && len(state.Unended) > 0 {
			if r.stage == model.Communicating {
				// A pause that was cut short might have ended. Under auto, the next may last twice as long.
				g.watcher.learn(time.Since(r.moved) * 2 / 3)
			}
			return
		}
		r.step(state)
	}
}

// sleep waits for the next tick, and returns false if the generation has ended.
func (g *generation) sleep() bool {
	select {
	case <-time.After(tick):
		return true
	case <-g.ctx.Done():
		return false
	}
}

// measure returns each worker's usage, by local rank.
func (g *generation) measure() []usage {
	var pids []int
	for _, w := range g.workers {
		pids = append(pids, w.pid())
	}
	byPID, usages := measure(pids), make([]usage, len(pids))
	for i, pid := range pids {
		usages[i] = byPID[pid]
	}
	return usages
}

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

// groups lists the process groups that any of the workers is in.
func (g *generation) groups() (groups []model.ProcessGroup) {
	listed := map[model.ProcessGroup]bool{}
	for _, w := range g.workers {
		w.mu.Lock()
		for _, group := range w.latest.groups {
			if !listed[group.ProcessGroup] {
				groups, listed[group.ProcessGroup] = append(groups, group.ProcessGroup), true
			}
		}
		w.mu.Unlock()
	}
	return groups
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
