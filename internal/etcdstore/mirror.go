package etcdstore

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	pageSize = 2000
	// progressAfter is how long a reader waits for the watch before it asks etcd
	// to say how far the watch has come. Other users of the same etcd move the
	// revision without any event under the prefix.
	progressAfter = 20 * time.Millisecond
)

// Mirror is a coordinator's copy of the whole store, kept current by one watch.
type Mirror struct {
	store *Store

	mu      sync.RWMutex
	state   *replica
	session *mirrorSession // nil while nothing is followed

	changed await.Broadcast
	events  await.Broadcast
	// jobs is indexed by a hash of the name, so that a change wakes few waiters
	// and a request for a name that will never exist leaves nothing behind.
	jobs [256]await.Broadcast
	seed maphash.Seed
}

type mirrorSession struct {
	askProgress func()
	abandon     context.CancelCauseFunc
}

// NewMirror returns a mirror that is empty until Follow has loaded it.
func (s *Store) NewMirror() *Mirror {
	return &Mirror{store: s, state: newReplica(s.keys), seed: maphash.MakeSeed()}
}

// Read calls read with the state, which does not change meanwhile.
// read may keep records, but no map, Node or Run.
func (m *Mirror) Read(read func(*model.State)) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	read(m.state.State)
}

// ReadTouched is Read, but also says what has changed since its last call. Only one goroutine may use it.
func (m *Mirror) ReadTouched(read func(*model.State, model.Touched)) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	touched := m.state.unplanned
	m.state.unplanned = model.Touched{}
	read(m.state.State, touched)
}

// Changed returns a channel that closes at the next change of anything.
func (m *Mirror) Changed() <-chan struct{} { return m.changed.Next() }

// EventsChanged returns a channel that closes at the next event.
func (m *Mirror) EventsChanged() <-chan struct{} { return m.events.Next() }

// JobChanged returns a channel that closes when a job's status next changes, if not before.
func (m *Mirror) JobChanged(name string) <-chan struct{} { return m.jobSignal(name).Next() }

func (m *Mirror) jobSignal(name string) *await.Broadcast {
	return &m.jobs[maphash.String(m.seed, name)%uint64(len(m.jobs))]
}

// Sync returns once the mirror has everything that was committed before the
// call. That is what keeps a lagging coordinator from giving an old answer.
func (m *Mirror) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, err := m.store.client.Get(clientv3.WithRequireLeader(ctx), m.store.keys.format(), clientv3.WithCountOnly())
	if err != nil {
		return unavailable(err)
	}
	m.mu.RLock()
	if m.session != nil && m.state.Cluster != resp.Header.ClusterId {
		m.session.abandon(errRestored)
	}
	m.mu.RUnlock()
	return m.until(ctx, func(s *model.State) bool {
		return s.Cluster == resp.Header.ClusterId && s.Revision >= resp.Header.Revision
	})
}

// Reach returns once the mirror has a revision.
func (m *Mirror) Reach(ctx context.Context, revision int64) error {
	return m.until(ctx, func(s *model.State) bool { return s.Revision >= revision })
}

func (m *Mirror) until(ctx context.Context, reached func(*model.State) bool) error {
	for pause := progressAfter; ; {
		changed := m.Changed()
		m.mu.RLock()
		done, session := reached(m.state.State), m.session
		m.mu.RUnlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(pause):
			if pause = min(2*pause, time.Second); session != nil {
				session.askProgress()
			}
		case <-ctx.Done():
			return api.Errorf(api.CodeUnavailable, "this coordinator has not caught up with etcd")
		}
	}
}

// Follow loads the store and then applies its changes, until ctx ends or the
// watch breaks. Call it again to resume; the old state is served meanwhile.
func (m *Mirror) Follow(ctx context.Context) error {
	ctx, abandon := context.WithCancelCause(clientv3.WithRequireLeader(ctx))
	defer abandon(nil)
	r, err := m.load(ctx)
	if err != nil {
		return err
	}
	watcher := clientv3.NewWatcher(m.store.client)
	defer watcher.Close()
	changes := watcher.Watch(ctx, string(m.store.keys), clientv3.WithPrefix(), clientv3.WithRev(r.Revision+1))

	m.install(r, &mirrorSession{
		askProgress: func() { go func() { _ = watcher.RequestProgress(ctx) }() }, // the reader asks again
		abandon:     abandon,
	})
	defer m.install(r, nil)
	for resp := range changes {
		if err := resp.Err(); err != nil {
			return unavailable(err)
		}
		if err := m.advance(r, resp); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errWatchClosed
}

func (m *Mirror) load(ctx context.Context) (*replica, error) {
	r := newReplica(m.store.keys)
	from, end := string(m.store.keys), clientv3.GetPrefixRangeEnd(string(m.store.keys))
	for more := true; more; {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		page, err := m.store.client.Get(call, from, clientv3.WithRange(end), clientv3.WithLimit(pageSize), clientv3.WithRev(r.Revision))
		cancel()
		if err != nil {
			return nil, unavailable(err)
		}
		if r.Revision == 0 {
			r.Revision, r.Cluster = page.Header.Revision, page.Header.ClusterId
		}
		for _, kv := range page.Kvs {
			if err := r.apply(string(kv.Key), kv); err != nil {
				return nil, err
			}
			from = string(kv.Key) + "\x00"
		}
		more = page.More
	}
	_, err := r.settle()
	return r, err
}

func (m *Mirror) install(state *replica, session *mirrorSession) {
	m.mu.Lock()
	m.state, m.session = state, session
	m.mu.Unlock()
	m.changed.Notify()
	m.events.Notify()
	for i := range m.jobs {
		m.jobs[i].Notify()
	}
}

// advance applies one response of the watch, which holds whole revisions.
func (m *Mirror) advance(r *replica, resp clientv3.WatchResponse) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if resp.Header.GetClusterId() != r.Cluster {
		return errRestored
	}
	if resp.IsProgressNotify() {
		r.Revision = max(r.Revision, resp.Header.GetRevision())
	}
	latest := r.LatestEvent()
	for _, event := range resp.Events {
		if err := r.apply(string(event.Kv.Key), written(event)); err != nil {
			return err
		}
	}
	touched, err := r.settle()
	if err != nil {
		return err
	}
	if n := len(resp.Events); n > 0 {
		r.Revision = resp.Events[n-1].Kv.ModRevision
	}
	for _, name := range touched {
		m.jobSignal(name).Notify()
	}
	if r.LatestEvent() != latest {
		m.events.Notify()
	}
	m.changed.Notify()
	return nil
}
