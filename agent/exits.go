package agent

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

const (
	// exitTimeout is how long a worker waits for etcd before its report is kept for later.
	exitTimeout = 2 * time.Second
	// exitsInFlight lets a node's workers, which end together, be reported together.
	exitsInFlight = 16
)

// keptExit is a report that has yet to reach the store. It outlasts a restart of the agent.
type keptExit struct {
	UID string `json:"uid"`
	api.Exit
}

// Exit implements workerapi.Source. A report on a generation that the node holds
// is taken even while etcd is away, and delivered when it returns.
func (n *Node) Exit(ctx context.Context, ref api.JobRef, exit api.Exit) (err error) {
	n.mu.RLock()
	var job api.Job
	h := n.find(ref)
	held := h != nil && h.Share.Generation >= exit.Generation
	if held {
		job = h.describe()
	}
	n.mu.RUnlock()
	store, err := n.connected()
	if !held && err == nil {
		job, err = store.Job(ctx, ref)
	}
	if !held && err != nil {
		return err
	}
	if news, err := workerapi.CheckExit(job, &exit); !news {
		return err
	}

	defer n.awaitSaved()
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, exitTimeout)
		defer cancel()
		var ended bool
		if ended, err = store.Exit(ctx, job.UID, exit); err == nil {
			n.recorded(job.UID, exit, ended)
		}
	}
	if err == nil || !held {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.keepExit(h, exit)
	n.remember()
	return nil
}

// keepExit queues a report on a generation that the node holds. The caller holds n.mu, and saves the node's memory.
func (n *Node) keepExit(h *holding, exit api.Exit) {
	same := func(kept *keptExit) bool {
		return kept.UID == h.Share.UID && kept.Generation == exit.Generation && kept.Rank == exit.Rank
	}
	if exit.Generation != h.Share.Generation || slices.ContainsFunc(n.Exits, same) {
		return
	}
	h.noteExit(exit)
	n.Exits = append(n.Exits, &keptExit{h.Share.UID, exit})
	n.startDelivery()
}

// noteExit keeps count of the node's own ranks that have finished.
func (h *holding) noteExit(exit api.Exit) {
	seat := h.Share.Seat
	own := exit.Generation == h.Share.Generation && exit.Rank >= seat.First && exit.Rank < seat.First+seat.Ranks
	if own && exit.Status == 0 && !slices.Contains(h.Done, exit.Rank) {
		h.Done = append(h.Done, exit.Rank)
	}
}

// finished reports whether all of the node's workers in a job have exited with status 0. n.mu must be held.
func (n *Node) finished(uid string) bool {
	h := n.Holdings[uid]
	return h != nil && len(h.Done) == h.Share.Seat.Ranks
}

// undelivered reports whether the store lacks any of a job's reports. n.mu must be held.
func (n *Node) undelivered(uid string) bool {
	return slices.ContainsFunc(n.Exits, func(kept *keptExit) bool { return kept.UID == uid })
}

// failing reports whether the store has yet to hear of a failure in a holding's
// generation, which no worker should then be given. n.mu must be held.
func (n *Node) failing(h *holding) bool {
	return slices.ContainsFunc(n.Exits, func(kept *keptExit) bool {
		return kept.UID == h.Share.UID && kept.Generation == h.Share.Generation && kept.Status != 0
	})
}

// startDelivery sees that the kept reports are on their way. n.mu must be held for writing.
func (n *Node) startDelivery() {
	if !n.delivering && len(n.Exits) > 0 {
		n.delivering = true
		go func() { _ = await.Retry(n.ctx, n.log, "reporting a worker's exit", n.deliverExits) }() // it fails only with ctx
	}
}

// deliverExits returns nil once no report is left.
func (n *Node) deliverExits() error {
	for {
		n.mu.Lock()
		batch := slices.Clone(n.Exits)
		n.delivering = len(batch) > 0
		n.mu.Unlock()
		if len(batch) == 0 {
			return nil
		}
		var group errgroup.Group
		group.SetLimit(exitsInFlight)
		for _, kept := range batch {
			group.Go(func() error { return n.deliverExit(kept) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
}

func (n *Node) deliverExit(kept *keptExit) error {
	store, err := n.connected()
	if err != nil {
		return err
	}
	ended, err := store.Exit(n.ctx, kept.UID, kept.Exit)
	if err != nil {
		return err
	}
	n.recorded(kept.UID, kept.Exit, ended)
	return nil
}

// recorded takes note of a report that is in the store. If that has ended the
// generation, a worker that restarts at once must not be given it again.
func (n *Node) recorded(uid string, exit api.Exit, ended bool) {
	n.mu.Lock()
	n.Exits = slices.DeleteFunc(n.Exits, func(kept *keptExit) bool { return *kept == keptExit{uid, exit} })
	if h := n.Holdings[uid]; h != nil && h.Share.Generation == exit.Generation {
		h.noteExit(exit)
		h.Share.Ended = h.Share.Ended || ended
	}
	n.remember()
	n.mu.Unlock()
	n.changed.Notify()
	n.wakeReporter()
}
