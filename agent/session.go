package agent

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/internal/model"
)

// rediscoverFor is how long a node that knows where etcd was asks the coordinators where it is.
const rediscoverFor = 2 * time.Second

// Run keeps the node registered until ctx ends, or until it meets a store that
// it must not use. offer has everything but what a probe finds. The lease is
// never revoked, since a daemon's workers outlive it.
func (n *Node) Run(ctx context.Context, offer model.Offer) error {
	defer n.startChecks(ctx, offer.Name)()
	s := &sessions{Node: n, reporter: newReporter(n, offer), name: offer.Name, release: func() {}}
	defer s.reporter.ports.close()
	defer func() { s.release() }()
	err := await.Retry(ctx, n.log, "staying registered", func() error {
		if n.hasLeft() {
			return nil
		}
		err := s.run(ctx)
		if n.hasLeft() {
			return nil // leaving is what ended the registration
		}
		if errors.Is(err, etcdstore.ErrFormat) || errors.Is(err, etcdstore.ErrOtherStore) && n.cfg.StoreID != "" {
			return await.Fatal(err)
		}
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// sessions carries what one registration passes on to the next.
type sessions struct {
	*Node
	reporter *reporter
	name     string   // as given, before any suffix
	etcd     api.Etcd // what the node's store is connected to
	release  func()
	outdated string // the version of the last coordinator that was too old
	// trusted is until when a failed registration is tried again without asking
	// the coordinators anything, which would only add to a storm.
	trusted time.Time
}

// run registers, and returns when the registration may have lapsed.
func (s *sessions) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	cluster, store, err := s.connect(ctx)
	if err != nil {
		return err
	}
	presence, inbox, err := s.register(ctx, cluster, store)
	if api.CodeOf(err) != api.CodeUnavailable {
		s.trusted = time.Time{}
	}
	if err != nil {
		return err
	}
	s.setPresence(presence)
	defer s.setPresence(nil)

	group.Go(func() error { return s.reporter.run(ctx, presence) })
	group.Go(func() error { return presence.Renew(ctx) })
	_ = s.follow(ctx, presence, inbox) // it ends only with ctx, and the group knows why
	return group.Wait()
}

// connect finds the cluster's etcd. Where it was last time will do if no coordinator answers.
func (s *sessions) connect(ctx context.Context) (api.Cluster, *etcdstore.Store, error) {
	s.mu.RLock()
	known, store := s.Cluster, s.store
	s.mu.RUnlock()
	if time.Now().Before(s.trusted) {
		return known, store, nil
	}
	if known.StoreID != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, rediscoverFor)
		defer cancel()
	}
	cluster, err := s.cfg.Coordinator.Cluster(ctx)
	switch {
	case err != nil && (known.StoreID == "" || api.CodeOf(err) == api.CodeUnauthorized):
		return cluster, nil, err
	case err != nil:
		cluster = known
	case s.cfg.StoreID != "" && cluster.StoreID != s.cfg.StoreID:
		return cluster, nil, etcdstore.ErrOtherStore
	}

	if store == nil || !reflect.DeepEqual(cluster.Etcd, s.etcd) {
		opened, release, err := s.cfg.Open(cluster.Etcd)
		if err != nil {
			return cluster, nil, err
		}
		s.release()
		store, s.release, s.etcd = opened, release, cluster.Etcd
	}
	if err == nil && cluster.Protocol < api.Protocol && s.outdated != cluster.Version {
		s.outdated = cluster.Version
		s.log.Warn("the coordinator is too old to heed health checks, and much else that this node tells it: upgrade it",
			"its_version", cluster.Version, "own_version", install.Version())
	}
	s.adopt(cluster, store)
	s.trusted = time.Now().Add(2 * time.Duration(cluster.FailureTimeout))
	return cluster, store, nil
}

// adopt remembers a cluster. Jobs of another store mean nothing in it.
func (n *Node) adopt(cluster api.Cluster, store *etcdstore.Store) {
	cluster.Leader, cluster.Gossip = "", nil
	n.mu.Lock()
	defer n.mu.Unlock()
	n.store = store
	known := n.Cluster
	n.Cluster = cluster
	if known.StoreID == "" || reflect.DeepEqual(cluster, known) {
		return // it is saved with the first job, which is when it begins to matter
	}
	if known.StoreID != cluster.StoreID {
		n.log.Warn("the coordinator has a new store; forgetting the old one's jobs", "jobs", len(n.Holdings))
		n.Holdings, n.Seen, n.inbox = map[string]*holding{}, nil, etcdstore.Inbox{}
	}
	n.remember()
}

func (s *sessions) register(ctx context.Context, cluster api.Cluster, store *etcdstore.Store) (*etcdstore.Presence, *etcdstore.Subscription, error) {
	for suffix := 2; ; suffix++ {
		report, err := s.reporter.introduce(ctx)
		if err != nil {
			return nil, nil, err
		}
		presence, inbox, err := store.Register(ctx, etcdstore.Registration{
			StoreID: cluster.StoreID, Instance: s.Instance, TTL: time.Duration(cluster.FailureTimeout),
			Offer: report.Offer, Status: report.Status, Faults: report.Faults,
		})
		switch {
		case err == nil:
			s.reporter.published(report)
			return presence, inbox, nil
		case !errors.Is(err, etcdstore.ErrNameTaken):
			return nil, inbox, err
		case report.Offer.Launcher == nil:
			return nil, inbox, fmt.Errorf("%w, %q: stop it, or give this one another --name", err, s.name)
		}
		s.reporter.rename(fmt.Sprintf("%s-%d", s.name, suffix))
	}
}

func (n *Node) setPresence(presence *etcdstore.Presence) {
	n.mu.Lock()
	n.presence = presence
	offer := n.offer
	n.mu.Unlock()
	n.changed.Notify()
	if presence != nil {
		n.log.Info("registered", "node", offer.Name, "address", offer.Address, "devices", len(offer.Devices))
	}
}

// follow takes in each state of the inbox, reading it afresh whenever the watch breaks.
func (n *Node) follow(ctx context.Context, presence *etcdstore.Presence, inbox *etcdstore.Subscription) error {
	heads := &heads{node: n}
	defer heads.watch(nil)
	return await.Retry(ctx, n.log, "following the node's shares", func() (err error) {
		if inbox == nil {
			if inbox, err = presence.Subscribe(ctx); err != nil {
				return err
			}
		}
		defer func() { inbox.Close(); inbox = nil }()
		if err := n.skipOutdated(ctx, inbox.Shares); err != nil {
			return err
		}
		return inbox.Follow(n.reread, func(next etcdstore.Inbox) error {
			defer n.rely(presence)
			return n.receive(ctx, heads.update(next))
		})
	})
}
