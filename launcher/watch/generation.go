package watch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

const tick = 100 * time.Millisecond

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
