package agent

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// spareDelay is how long a node that has seen its job form waits for a share, before it takes itself for a
// spare. The news of the job comes first, and rank 0 needs longer than this to have anything to teach.
const spareDelay = time.Second

// lessons carries what rank 0 imports to the spares, for one conversation.
type lessons struct {
	// stopTeaching ends the attempts to store an earlier lesson.
	stopTeaching context.CancelFunc
	// stopLearning is set while the store's lesson is followed, and forecast is what has come of it.
	stopLearning context.CancelFunc
	forecast     atomic.Pointer[api.Forecast]
	// delay is how long following it is put off.
	delay time.Duration
}

// withStore repeats some work until it succeeds, or until ctx ends or the result is called.
func (n *Node) withStore(ctx context.Context, work func(context.Context, *etcdstore.Store) error) context.CancelFunc {
	ctx, cancel := context.WithCancel(ctx)
	go n.retryWithStore(ctx, func(store *etcdstore.Store, _ string) error { return work(ctx, store) })
	return cancel
}

// teach stores a supervisor's lesson, if it has rank 0.
func (c *conversation) teach(ctx context.Context, lesson api.Lesson) {
	n := c.node
	n.mu.RLock()
	h := n.find(c.supervisor.Job)
	n.mu.RUnlock()
	if c.supervisor.ReadOnly || h == nil || h.part.Seat.First != 0 || len(lesson.Record)+len(lesson.Command) > 2*api.MaxLessonBytes {
		return
	}
	if c.lessons.stopTeaching != nil {
		c.lessons.stopTeaching()
	}
	c.lessons.stopTeaching = n.withStore(ctx, func(ctx context.Context, store *etcdstore.Store) error {
		return store.Teach(ctx, h.part.UID, etcdstore.Lesson{Lesson: lesson, Outline: h.part.Outline, Seat: h.part.Seat})
	})
}

// foresee returns what a supervisor should prepare for, if it has yet to have any workers.
func (c *conversation) foresee(ctx context.Context, job *api.Job) *api.Forecast {
	n, l := c.node, &c.lessons
	if job != nil && job.Generation == 0 {
		l.delay = spareDelay
	}
	if c.given != 0 || c.report.Seen != 0 || c.supervisor.ReadOnly || !c.runsAll() || job == nil || job.Generation == 0 || job.State.Over() {
		if l.stopLearning != nil {
			l.stopLearning()
			l.stopLearning = nil
			l.forecast.Store(nil)
		}
		return nil
	}
	if l.stopLearning == nil {
		from := time.Now().Add(l.delay)
		l.stopLearning = n.withStore(ctx, func(ctx context.Context, store *etcdstore.Store) error {
			if !await.Sleep(ctx, time.Until(from)) {
				return context.Cause(ctx)
			}
			return store.WatchLesson(ctx, job.UID, func(lesson *etcdstore.Lesson) {
				n.mu.RLock()
				offer := n.offer.Offer
				n.mu.RUnlock()
				l.forecast.Store(forecast(job, lesson, offer))
				n.changed.Notify()
			})
		})
	}
	return l.forecast.Load()
}

// forecast puts this node in the seat of rank 0's, or returns nil if it has no such devices.
func forecast(job *api.Job, lesson *etcdstore.Lesson, offer *model.Offer) *api.Forecast {
	seat := lesson.Seat
	if offer == nil || slices.ContainsFunc(slices.Concat(seat.Devices, seat.Visible), func(i int) bool { return i >= len(offer.Devices) }) {
		return nil
	}
	all, err := groups.New(job.Spec.Layout, lesson.Outline.WorldSize)
	if err != nil {
		return nil
	}
	part := workerenv.Part{Job: job.Name, UID: job.UID, Outline: lesson.Outline, Terms: model.TermsOf(&job.Spec), Groups: all, Seat: seat, Offer: offer}
	result := &api.Forecast{Lesson: lesson.Lesson}
	for localRank := range seat.Ranks {
		result.Assignments = append(result.Assignments, part.Assignment(localRank))
	}
	return result
}
