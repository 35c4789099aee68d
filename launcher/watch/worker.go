package watch

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// samplePeriod is the mean time between two samples.
	samplePeriod = 100 * time.Millisecond
	// For up to eagerTime after each stage begins, the first collective is looked for every eagerPeriod.
	eagerPeriod, eagerTime = 20 * time.Millisecond, time.Second
	// gilTime is for how long an interpreter that runs must fail to answer before it is taken to hold the GIL.
	gilTime = time.Second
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
	// entries is an answer with the recorders' entries, which hold for as long as the counters are entriesOf.
	entries   *sample
	entriesOf counters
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

// sighting is the result of a look at a worker.
type sighting struct {
	sample
	// hookless is set if there is no interpreter to ask, and silent if it has not answered.
	hookless, silent bool
	// stale is set if the sample is not the answer that was asked for.
	stale bool
}

// look asks the worker's interpreter, and waits for up to patience. Of one that does not answer it has only the stacks:
// the last that were seen if its process is frozen, and otherwise faulthandler's if it has been silent for gilTime.
func (w *worker) look(r request, patience time.Duration, frozen bool) sighting {
	w.mu.Lock()
	p, latest := w.python, w.latest
	w.mu.Unlock()
	if p == nil {
		return sighting{hookless: true, stale: true}
	}
	if !frozen {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if s, err := p.ask(ctx, r); err == nil {
			return sighting{sample: s}
		}
		if s, ok := p.dump(); ok {
			return sighting{sample: s, silent: true, stale: true}
		}
	}
	if !frozen && !p.silent() {
		return sighting{sample: latest, stale: true} // it is only slow
	}
	return sighting{sample: sample{stack: latest.stack}, silent: true, stale: true}
}

// examine says what a worker is doing during a pause. index numbers the groups of the node's report.
func (w *worker) examine(report *model.RankProgress, index func(model.ProcessGroup) int) {
	report.PID = w.pid()
	now := w.history.last()
	seen := w.look(askStacks, lookTime, now.stopped())
	report.Activity, report.Doing = judge(seen, w.history)
	report.Stack = seen.stack[:min(len(seen.stack), mostFrames)].describe()
	if report.Activity == model.Stopped {
		return
	}
	// Only a worker with nothing better to do is asked for the entries.
	if seen.gloo.unfinished() && report.Activity != model.Busy || seen.nccl.unfinished() || report.Activity == model.Blocked && !seen.silent {
		if c := seen.counters(report.Stage); w.entries == nil || w.entriesOf != c {
			if full := w.look(askEntries, entriesTime, false); !full.stale {
				w.entries, w.entriesOf = &full.sample, c
			}
		}
		if w.entries != nil {
			seen.gloo.Entries, seen.nccl.Entries = w.entries.gloo.Entries, w.entries.nccl.Entries
		}
	}
	report.Operation, report.Finished = seen.operation(index)
	if report.Operation == nil && report.Activity == model.Blocked {
		// The counters were out of order, and nothing is unfinished after all.
		seen.gloo, seen.nccl = recorder{}, recorder{}
		report.Activity, report.Doing = judge(seen, w.history)
	}
}

const (
	// lookTime is how long an answer is waited for when there will soon be another chance.
	lookTime = 300 * time.Millisecond
	// entriesTime is for the recorders' entries, which take a while to write and to read.
	entriesTime = 3 * time.Second
	// mostFrames bounds a stack in a report.
	mostFrames = 48
)

// judge says how a worker passes a pause, and completes a sentence about it if there is more to say.
func judge(seen sighting, h history) (model.Activity, string) {
	task := seen.stack.task()
	switch {
	case h.last().stopped():
		return model.Stopped, "is stopped"
	case seen.stack.debugging() || slices.ContainsFunc(seen.threads, stack.debugging):
		return model.Debugging, "is in a debugger"
	case seen.waiting():
		return model.Blocked, ""
	case h.transferring():
		return model.Busy, task
	case h.always('D'):
		return model.Stopped, "is in uninterruptible sleep"
	case seen.silent && task == "":
		return model.Still, "holds the GIL"
	case h.computing():
		return model.Busy, task
	}
	return model.Still, task
}
