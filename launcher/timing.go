package launcher

import (
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// stopwatch measures a supervisor's part in the start of its latest generation.
type stopwatch struct {
	api.Start
	// held is the generation that has had to wait for old workers to go, since heldAt.
	held              int64
	heldAt, startedAt time.Time
	// collective delivers the time at which the workers had all issued a collective.
	collective <-chan time.Time
	// warm is asked again then, since a standby may have started over.
	warm func() bool
}

// hold notes that a generation cannot start yet.
func (w *stopwatch) hold(generation int64) {
	if w.held != generation {
		w.held, w.heldAt = generation, time.Now()
	}
}

// started notes that a generation's workers are running, and that starting them began at a time.
// Only rank 0's node measures, so that a start costs the same few writes at any size.
func (w *stopwatch) started(first api.Assignment, workers Workers, began time.Time, collective <-chan time.Time) {
	w.Start, w.startedAt, w.collective = api.Start{}, time.Now(), nil
	if first.Rank != 0 {
		return
	}
	if w.held == first.Generation {
		w.Stopping = began.Sub(w.heldAt)
	}
	w.Starting, w.collective = w.startedAt.Sub(began), collective
	w.Warm, w.warm = workers.Warm(), workers.Warm
}

// reached takes the value from collective. A worker may be quicker than the news that it has started.
func (w *stopwatch) reached(at time.Time) {
	w.FirstCollective, w.collective = max(at.Sub(w.startedAt), time.Microsecond), nil
	w.Warm = w.Warm && w.warm()
}
