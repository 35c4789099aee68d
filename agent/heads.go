package agent

import (
	"context"
	"maps"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
)

// heads watches the heads of the jobs in a supervised node's inbox. The leader counts
// on that, and lets a large job's shares lag. The watches are the supervisors' own, kept
// going between one supervisor and the next. One goroutine uses it.
type heads struct {
	node    *Node
	watches map[string]headWatch // by job name
}

type headWatch struct {
	*jobWatch
	release func()
}

// update returns an inbox with its shares as their heads have them.
func (h *heads) update(inbox etcdstore.Inbox) etcdstore.Inbox {
	h.watch(inbox.Shares)
	if len(h.watches) == 0 {
		return inbox
	}
	inbox.Shares = maps.Clone(inbox.Shares)
	h.node.mu.Lock()
	defer h.node.mu.Unlock()
	for uid, share := range inbox.Shares {
		inbox.Shares[uid] = h.watches[share.Job].renew(share)
	}
	return inbox
}

// renew applies the head on top of those before it, so that a share which lags by several never goes back.
func (w *jobWatch) renew(stored *model.Share) *model.Share {
	if w.head == nil || w.head.UID != stored.UID || w.head.Revision <= stored.Revision {
		return stored
	}
	if w.renewed == nil || w.renewed.UID != stored.UID || w.renewed.Revision != stored.Revision {
		w.renewed = stored
	}
	w.renewed = w.renewed.Under(w.head)
	return w.renewed
}

// watch keeps the watches that some shares call for, and no others.
func (h *heads) watch(shares map[string]*model.Share) {
	h.node.mu.RLock()
	supervised := h.node.hasSupervision()
	h.node.mu.RUnlock()
	if !supervised {
		return
	}
	watches := make(map[string]headWatch, len(shares))
	for _, share := range shares {
		if _, repeated := watches[share.Job]; !repeated {
			w, release := h.node.watchJob(share.Job)
			watches[share.Job] = headWatch{w, release}
		}
	}
	for _, w := range h.watches {
		w.release()
	}
	h.watches = watches
}

// skipOutdated keeps a node that has lost its folder from serving a share that
// lags behind its head. Its workers may have had the later generation already.
func (n *Node) skipOutdated(ctx context.Context, shares map[string]*model.Share) error {
	for uid, share := range shares {
		n.mu.RLock()
		store, remembered := n.store, n.latest(uid) != 0
		n.mu.RUnlock()
		if remembered || share.Released {
			continue
		}
		job, err := store.Job(ctx, api.JobRef{Name: share.Job, UID: uid})
		if unlessGone(err) != nil {
			return err
		}
		if job.Generation > share.Generation {
			n.mu.Lock()
			n.see(uid, job.Generation)
			n.mu.Unlock()
		}
	}
	return nil
}

// hasSupervision is the node's Status.Supervised. n.mu must be held.
func (n *Node) hasSupervision() bool { return n.supervised || n.cfg.StoreID != "" }

// rereadInbox has the inbox taken in again, for the sake of its heads.
func (n *Node) rereadInbox() {
	select {
	case n.reread <- struct{}{}:
	default:
	}
}
