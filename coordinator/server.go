package coordinator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/workerapi"
)

// Server is a running coordinator.
type Server struct {
	cfg     *settings
	name    string // unique among the coordinators, and the same after a restart
	storeID string

	etcd     *embedetcd.Server // nil with an existing etcd
	group    *embedetcd.Group  // nil but for a Host
	store    *etcdstore.Store
	mirror   *etcdstore.Mirror
	gossip   *gossip.Endpoint
	fetches  *workerapi.Fetches
	waiters  *httpserve.Waiters
	views    viewCache
	refusals refusals

	questions questions
	// monitor is set while this coordinator leads.
	monitor atomic.Pointer[monitor]

	running context.Context
	stop    context.CancelFunc
	tasks   *errgroup.Group
	closers []func()
	closed  sync.Once
	errs    chan error
}

// Run runs a coordinator until ctx ends, and then returns nil.
func Run(ctx context.Context, cfg Config) error {
	s, err := Start(ctx, cfg)
	if err == nil {
		defer s.Close()
		select {
		case err = <-s.Err():
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// Start returns once the coordinator serves. ctx bounds only the start: call Close when done.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	checked, err := cfg.check()
	if err != nil {
		return nil, err
	}
	s := &Server{cfg: checked, waiters: httpserve.NewWaiters(mostWaiting), errs: make(chan error, 1)}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	s.tasks, running = errgroup.WithContext(running)
	s.running = running
	if err := s.start(ctx, running); err != nil {
		s.Close()
		return nil, err
	}
	// The first task to fail ends running with its error as the cause; Close ends it with none.
	context.AfterFunc(running, func() {
		if cause := context.Cause(running); !errors.Is(cause, context.Canceled) {
			s.errs <- cause
		}
		s.Close()
	})
	return s, nil
}

// Addr returns the address of the API.
func (s *Server) Addr() net.Addr { return s.cfg.Listener.Addr() }

// Err delivers the cause, once, if the coordinator fails. A failed coordinator
// closes its ports by itself, so that its clients learn of it at once. Close is
// no failure, and the channel is never closed.
func (s *Server) Err() <-chan error { return s.errs }

// Close stops the coordinator and waits until it has. It may be called more than once.
func (s *Server) Close() {
	s.closed.Do(func() {
		s.stop()
		_ = s.tasks.Wait() // Err reports why they ended
		for _, closer := range slices.Backward(s.closers) {
			closer()
		}
	})
}

func (s *Server) start(ctx, running context.Context) (err error) {
	cfg := s.cfg
	if cfg.Listener == nil {
		if cfg.Listener, err = net.Listen("tcp", cfg.Listen); err != nil {
			return fmt.Errorf("listening for the API (choose another place with --listen): %w", err)
		}
	}
	s.closers = append(s.closers, func() { _ = cfg.Listener.Close() })
	if cfg.Ephemeral && len(cfg.Etcd) == 0 {
		// A Service, a published port or a firewall's rule that lets torchrun through has one port.
		cfg.etcdListener, cfg.Listener = httpserve.SplitGRPC(cfg.Listener, cfg.Logger)
	}
	if err := s.openStore(ctx, running); err != nil {
		return err
	}
	s.checkEtcdVersions(running)
	if err := s.startGossip(); err != nil {
		return err
	}

	s.mirror, s.fetches = s.store.NewMirror(), workerapi.NewFetches(running, cfg.Logger, s.store.MarkFetched)
	s.keepDoing(running, "following the store", func() error { return s.mirror.Follow(running) })
	s.keepDoing(running, "standing for leader", func() error { return s.stand(running) })
	if cfg.Ephemeral {
		s.tasks.Go(func() error { return s.watchCommands(running) })
	}
	routes := s.routes()
	s.tasks.Go(func() error {
		return httpserve.Serve(running, cfg.Listener, routes, cfg.serverTLS, httpserve.ServeOptions{Logger: cfg.Logger, Refused: s.turnedAway})
	})
	cfg.Logger.Info("serving", "at", s.Addr().String(), "tls", cfg.serverTLS != nil, "store", s.storeID)
	return nil
}

func (s *Server) openStore(ctx, running context.Context) (err error) {
	cfg := s.cfg
	if len(cfg.Etcd) == 0 {
		if s.etcd, err = embedetcd.Start(ctx, cfg.embedded()); err != nil {
			return err
		}
		s.closers = append(s.closers, s.etcd.Close)
		cfg.self.clientPort, s.group = s.etcd.ClientPort(), s.etcd.Group()
		s.tasks.Go(func() error {
			select {
			case err := <-s.etcd.Err():
				return err
			case <-running.Done():
				return nil
			}
		})
	}
	return await.Retry(ctx, cfg.Logger, "opening the store", func() (err error) {
		if s.store == nil {
			if s.store, err = etcdstore.Open(cfg.storeConfig()); err != nil {
				return err
			}
			s.closers = append(s.closers, s.store.Close)
		}
		s.storeID, err = s.store.Init(ctx)
		return fatalIfForeign(err)
	})
}

// keepDoing runs a task again whenever it ends, for as long as the store is this coordinator's.
func (s *Server) keepDoing(ctx context.Context, what string, task func() error) {
	s.tasks.Go(func() error {
		return await.Retry(ctx, s.cfg.Logger, what, func() error { return fatalIfForeign(task()) })
	})
}

func fatalIfForeign(err error) error {
	if errors.Is(err, etcdstore.ErrFormat) || errors.Is(err, etcdstore.ErrOtherStore) {
		return await.Fatal(err)
	}
	return err
}
