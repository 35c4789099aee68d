package watch

import (
	"context"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// lookTime is how long an answer is waited for when there will soon be another chance.
	lookTime = 300 * time.Millisecond
	// entriesTime is for the recorders' entries, which take a while to write and to read.
	entriesTime = 3 * time.Second
	// gilTime is for how long an interpreter that runs must fail to answer before it is taken to hold the GIL.
	gilTime = time.Second
	// mostFrames bounds a stack in a report.
	mostFrames = 48
)

// observation is the result of a look at a worker.
type observation struct {
	sample
	source source
}

// source says where an observation's sample has come from.
type source int

const (
	answered   source = iota // it is the answer that was asked for
	earlier                  // the interpreter is slow, and it is the answer before
	dumped                   // the GIL is held, and it has only faulthandler's stacks
	remembered               // the GIL is held or the process stopped, and it has only the last stack that was seen
	hookless                 // there is no interpreter to ask, and it is empty
)

func (s observation) silent() bool { return s.source == dumped || s.source == remembered }

// blocked reports whether the worker is known to be held up by other ranks.
func (s observation) blocked() bool { return s.source != remembered && s.waiting() }

// look asks the worker's interpreter, unless its process is stopped, and waits for up to patience.
func (w *worker) look(r request, patience time.Duration, stopped bool) observation {
	w.mu.Lock()
	p, latest := w.python, w.latest
	w.mu.Unlock()
	switch {
	case p == nil:
		return observation{source: hookless}
	case stopped:
		return observation{sample{stack: latest.stack}, remembered}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if s, err := p.ask(ctx, r); err == nil {
		return observation{s, answered}
	}
	if p.silence() < gilTime {
		return observation{latest, earlier}
	}
	// Some scripts handle every signal, and would take ours for an order to stop.
	if !latest.handled {
		if s := p.dump(); s != nil {
			return observation{*s, dumped}
		}
	}
	return observation{sample{stack: latest.stack}, remembered}
}

// examine says what a worker is doing during a pause. index numbers the groups of the node's report.
func (w *worker) examine(report *model.RankProgress, index func(model.ProcessGroup) int) {
	seen := w.look(askStacks, lookTime, w.history.last().stopped())
	frames := seen.stack.describe()
	report.PID, report.Stack = w.pid(), frames[:min(len(frames), mostFrames)]
	report.Activity, report.Doing = judge(seen, w.history)
	if seen.source == remembered || report.Activity == model.Stopped {
		return
	}
	// The entries cost a busy worker time, and tell nothing of one that has finished all that it began.
	if !seen.silent() && (report.Activity == model.Blocked || report.Activity == model.Still && seen.gloo.unfinished()) {
		w.addEntries(&seen.sample)
	}
	report.Operation, report.Finished = seen.operation(index)
	if report.Operation == nil && report.Activity == model.Blocked {
		// The counters were out of order, and nothing is unfinished after all.
		seen.gloo, seen.nccl = recorder{}, recorder{}
		report.Activity, report.Doing = judge(seen, w.history)
	}
}

// addEntries completes a sample with the recorders' entries, which are read once in each pause.
func (w *worker) addEntries(s *sample) {
	if c := s.counters(model.Unjoined); w.entries == nil || w.entries.counters(model.Unjoined) != c {
		if full := w.look(askEntries, entriesTime, false); full.source == answered {
			w.entries = &full.sample
		}
	}
	if w.entries != nil {
		s.gloo.Entries, s.nccl.Entries = w.entries.gloo.Entries, w.entries.nccl.Entries
	}
}

// judge says how a worker passes a pause, and completes a sentence about it if there is more to say.
func judge(seen observation, h history) (model.Activity, string) {
	task := seen.stack.task()
	switch {
	case h.last().stopped():
		return model.Stopped, "is stopped"
	case seen.stack.debugging() || slices.ContainsFunc(seen.threads, stack.debugging):
		return model.Debugging, "is in a debugger"
	case seen.blocked():
		return model.Blocked, ""
	case h.transferring():
		return model.Busy, task
	case h.uninterruptible():
		return model.Stopped, "is in uninterruptible sleep"
	case seen.silent() && task == "":
		return model.Still, "holds the GIL"
	case h.computing():
		return model.Busy, task
	}
	return model.Still, task
}
