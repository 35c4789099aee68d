package watch

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/rankcoord/rankcoord/internal/model"
)

var errNoWorkers = errors.New("no workers are running there")

// Stacks answers a question on model.TopicStacks.
func (w *Watcher) Stacks(_ context.Context, args json.RawMessage) (any, error) {
	var question model.StacksQuestion
	if err := json.Unmarshal(args, &question); err != nil {
		return nil, err
	}
	g := w.generation()
	if g == nil {
		return nil, errNoWorkers
	}
	usages, unended := g.measure(), g.state.Load().Unended
	stacks := make([]model.RankStack, len(g.workers))
	var all sync.WaitGroup
	for i, worker := range g.workers {
		stacks[i] = model.RankStack{Rank: worker.rank, Note: "has exited"}
		if slices.Contains(unended, worker.rank) && (question.Rank == nil || *question.Rank == worker.rank) {
			all.Go(func() { stacks[i] = worker.stacks(usages[i].stopped(), question.Rank != nil) })
		}
	}
	all.Wait()
	return slices.DeleteFunc(stacks, func(s model.RankStack) bool { return question.Rank != nil && *question.Rank != s.Rank }), nil
}

func (w *worker) stacks(stopped, allThreads bool) model.RankStack {
	seen := w.look(askStacks, gilTime+tick, stopped)
	answer := model.RankStack{Rank: w.rank, Frames: seen.stack.describe()}
	switch {
	case seen.source == hookless:
		answer.Note = "runs no Python that can be asked"
	case stopped:
		answer.Note = "is stopped, and was last seen here"
	case seen.source == remembered:
		answer.Note = "holds the GIL, and was last seen here"
	case seen.source == dumped:
		answer.Note = "holds the GIL"
	}
	for _, thread := range seen.threads {
		if allThreads {
			answer.Threads = append(answer.Threads, thread.describe())
		}
	}
	return answer
}

// Groups answers a question on model.TopicGroups.
func (w *Watcher) Groups(context.Context, json.RawMessage) (any, error) {
	g := w.generation()
	if g == nil {
		return nil, errNoWorkers
	}
	// The latest samples may be older than a group that the asker knows of.
	var all sync.WaitGroup
	for _, worker := range g.workers {
		all.Go(func() {
			if seen := worker.look(askProgress, lookTime, false); seen.source == answered {
				worker.mu.Lock()
				defer worker.mu.Unlock()
				worker.latest.groups = seen.groups
			}
		})
	}
	all.Wait()
	return g.groups(), nil
}
