package agent

import (
	"context"
	"slices"

	"github.com/rankcoord/rankcoord/api"
)

// Take returns the assignments of a job that should be running here now, if
// any, and a channel that closes when that may have changed. Once it has given
// any, their workers count as running until Stopped.
func (n *Node) Take(uid string) ([]api.Assignment, <-chan struct{}) {
	changed := n.changed.Next()
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.Holdings[uid]
	if h == nil || h.Share.Ended {
		return nil, changed
	}
	n.working = true
	for localRank := len(h.taken); localRank < h.Share.Seat.Ranks; localRank++ {
		h.taken = append(h.taken, h.part.Assignment(localRank))
		n.Fetched(h.part, localRank)
	}
	return slices.Clone(h.taken), changed
}

// Stopped says that the workers of whatever Take gave are all gone.
func (n *Node) Stopped() {
	n.mu.Lock()
	n.working = false
	n.mu.Unlock()
	n.wakeReporter()
}

// Leave tells the coordinator that a launcher has gone for good. Call it while Run is running.
func (n *Node) Leave(ctx context.Context) error {
	n.mu.Lock()
	presence, status := n.presence, n.status
	status.Offer, n.left = n.offer.Hash, true
	n.mu.Unlock()
	if presence == nil {
		return nil
	}
	return presence.Leave(ctx, status)
}

func (n *Node) hasLeft() bool {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.left
}
