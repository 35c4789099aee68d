package watch

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// samplePeriod is the mean time between two samples.
	samplePeriod = 100 * time.Millisecond
	// For up to eagerTime after each stage begins, the first collective is looked for every eagerPeriod.
	eagerPeriod, eagerTime = 20 * time.Millisecond, time.Second
)

// worker is what is known of one rank.
type worker struct {
	rank int

	mu sync.Mutex
	// started is the process that the supervisor started, which may be a wrapper of the interpreter.
	started int
	// python is the interpreter that speaks for the rank, or nil, and latest its latest answer.
	python *python
	latest sample
	// counters last changed at advanced.
	counters counters
	advanced time.Time
	pace     pace

	// Only the generation's own goroutine uses the rest, which lasts for one pause.
	history history
	// entries is an answer with the recorders' entries.
	entries *sample
}

// follow samples an interpreter until it ends. noted is called after each sample.
func (w *worker) follow(ctx context.Context, p *python, noted func(s *sample, stage model.Stage)) {
	defer w.forget(p)
	stage, staged := model.Unjoined, time.Now()
	w.adopt(p)
	for {
		// The periods vary, so that they cannot fall in with the script's steps.
		period := samplePeriod/2 + rand.N(samplePeriod)
		if stage < model.Communicating && time.Since(staged) < eagerTime {
			period = eagerPeriod
		}
		select {
		case <-time.After(period):
		case <-p.gone:
			return
		}
		s, err := p.ask(ctx, askProgress)
		if err != nil {
			return
		}
		c := s.counters(stage)
		if c.stage != stage {
			stage, staged = c.stage, time.Now()
		}
		w.note(p, s, c)
		noted(&s, stage)
	}
}

// adopt lets an interpreter speak for the rank, unless one does that uses torch.distributed. A wrapper may run several.
func (w *worker) adopt(p *python) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.python == nil || w.counters.stage == model.Unjoined {
		w.python = p
	}
}

func (w *worker) forget(p *python) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.python == p {
		w.python, w.latest = nil, sample{}
		if w.counters.stage != model.Unjoined {
			w.counters = counters{stage: model.Left}
		}
	}
}

func (w *worker) note(p *python, s sample, c counters) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.python == nil || w.counters.stage == model.Unjoined && c.stage != model.Unjoined {
		w.python = p
	}
	if w.python != p {
		return
	}
	now, advanced := time.Now(), c != w.counters
	if w.latest, w.counters = s, c; advanced {
		w.advanced = now
	}
	if c.stage == model.Communicating {
		w.pace.add(now, &s, advanced)
	}
}

// pid is the interpreter's process, if there is one.
func (w *worker) pid() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.python != nil {
		return w.python.pid
	}
	return w.started
}
