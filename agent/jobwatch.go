package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// jobWatch follows the status of the job with one name, for all of the node's
// supervisors that ask about it. The node's lock guards it.
type jobWatch struct {
	users int
	stop  context.CancelFunc
	// read is set once the store has answered, and job is then nil if no job has the name.
	read bool
	job  *api.Job
	// head is nil while the watch is broken, since the store may then be restored to an earlier one.
	head *model.Head
	// renewed is the node's share as the heads have left it, and is dropped with head.
	renewed *model.Share
	// ended is the last job of the name that was seen to end. The name may pass
	// to another before that job's supervisors have been told.
	ended  *api.Job
	outage *api.Outage
	relays map[*relay]bool
}

// watchJob keeps a job's status current until release is called.
func (n *Node) watchJob(name string) (w *jobWatch, release func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if w = n.watches[name]; w == nil {
		ctx, stop := context.WithCancel(n.ctx)
		w = &jobWatch{stop: stop, relays: map[*relay]bool{}}
		n.watches[name] = w
		go n.keepWatching(ctx, name, w)
		go n.keepListening(ctx, name, w)
	}
	w.users++
	return w, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if w.users--; w.users == 0 {
			w.stop()
			delete(n.watches, name)
		}
	}
}

func (n *Node) keepWatching(ctx context.Context, name string, w *jobWatch) {
	set := func(change func()) {
		n.mu.Lock()
		change()
		n.mu.Unlock()
		n.changed.Notify()
	}
	_ = await.Gently.Until(ctx, func() error { // it ends only with ctx
		store, storeID, err := n.awaitStore(ctx)
		if err != nil {
			return err
		}
		return store.WatchJob(ctx, storeID, name, func(job *model.Job, head *model.Head) {
			set(func() { w.take(job, head) })
			n.rereadInbox()
		})
	}, func(err error) bool {
		set(func() { w.head, w.renewed = nil, nil })
		outage := n.diagnose(ctx, err)
		set(func() { w.outage = outage })
		return true
	})
}

func (w *jobWatch) take(job *model.Job, head *model.Head) {
	w.read, w.job, w.head, w.outage = true, nil, head, nil
	if job == nil {
		return
	}
	if w.job = new(job.Describe(head)); w.job.State.Over() {
		w.ended = w.job
	}
}

// retryWithStore repeats some work with the store and its id, until that succeeds or ctx ends.
func (n *Node) retryWithStore(ctx context.Context, work func(store *etcdstore.Store, id string) error) {
	_ = await.Gently.Until(ctx, func() error { // it fails only with ctx
		store, id, err := n.awaitStore(ctx)
		if err != nil {
			return err
		}
		return work(store, id)
	}, func(error) bool { return true })
}

// awaitStore gives a node that is starting a moment to find its store.
func (n *Node) awaitStore(ctx context.Context) (store *etcdstore.Store, id string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for {
		changed := n.changed.Next()
		if store, err = n.connected(); err == nil || ctx.Err() != nil {
			n.mu.RLock()
			defer n.mu.RUnlock()
			return store, n.Cluster.StoreID, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// diagnose tells a coordinator that has died from one that is out of reach. Only
// a launcher cares: the coordinator may be another launcher's, and gone for good.
func (n *Node) diagnose(ctx context.Context, err error) *api.Outage {
	if n.cfg.StoreID == "" {
		return &api.Outage{Cause: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, rediscoverFor)
	defer cancel()
	switch cluster, asked := n.cfg.Coordinator.Cluster(ctx); {
	case ports.Refused(asked), api.CodeOf(asked) == api.CodeUnauthorized:
		return &api.Outage{Cause: asked.Error(), Down: true}
	case asked == nil && cluster.StoreID != n.cfg.StoreID:
		return &api.Outage{Cause: etcdstore.ErrOtherStore.Error(), Down: true}
	}
	n.mu.RLock()
	defer n.mu.RUnlock()
	return &api.Outage{Cause: fmt.Sprintf("%v (at %s)", err, strings.Join(n.Cluster.Etcd.Endpoints, ", "))}
}
