// Package embedetcd runs an etcd member inside this process and looks after it:
// it forms or rejoins its cluster, keeps its store bounded, and is backed up
// and restored, with no other software.
//
// To replace a dead member, start another with an empty folder. It may have
// the old address, or a new one that takes the old one's place in its Peers.
package embedetcd

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"google.golang.org/grpc"

	"github.com/rankcoord/rankcoord/internal/trust"
)

// handoverTimeout is how long a leader that is closing tries to pass on the
// lead, which saves the others an election.
const handoverTimeout = 500 * time.Millisecond

// Server is a running member.
type Server struct {
	cfg     Config
	dir     *dataDir
	clients net.Listener
	peers   *peerPort // nil for a lone member
	group   *Group    // nil without a Config.Name
	guard   guard
	etcd    *etcdserver.EtcdServer
	grpc    *grpc.Server
	joined  bool // this start made it a new member of a running cluster

	releases []func() // of its files in memory

	cancel    context.CancelFunc // ends the tasks
	tasks     sync.WaitGroup
	errs      chan error
	closing   atomic.Bool
	quiet     atomic.Bool // etcd's errors are not worth logging
	closeOnce sync.Once
}

// Start starts a member and returns once it serves clients. With peers that
// takes a quorum, and it logs whom it is waiting for. ctx bounds only the
// start: the member runs until Close.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	cfg, err := cfg.normalize()
	if err != nil {
		return nil, err
	}
	if err := trust.RequireLoopback(cfg.Secret, "etcd", cfg.Host); err != nil {
		return nil, err
	}
	s := &Server{cfg: cfg, guard: newGuard(), errs: make(chan error, 1)}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.cancel = cancel
	ctx, abandon := context.WithCancel(ctx) // ends a start that a crash has left behind
	defer abandon()
	if err := s.start(ctx, life); err != nil {
		s.Close()
		return nil, err
	}
	s.serveClients(life)
	s.tasks.Go(func() { newJanitor(s.etcd, s.cfg).run(life) })
	s.tasks.Go(func() {
		select {
		case <-life.Done():
		case <-s.etcd.StoppingNotify():
			s.fail(s.errStopped())
		case <-s.guard.Done():
			s.quiet.Store(true)
			s.fail(s.cfg.explain(context.Cause(s.guard)))
			s.hangUp()
		}
	})
	return s, nil
}

// start takes the folder and the ports first, so that nothing in the cluster
// changes for a member that could not have run.
func (s *Server) start(ctx, life context.Context) (err error) {
	if !s.cfg.inMemory {
		if s.dir, err = openDataDir(s.cfg); err != nil {
			return err
		}
		if err := inspect(s.cfg); err != nil {
			return err
		}
	}
	if s.clients, err = listenForClients(s.cfg); err != nil {
		return fmt.Errorf("cannot open etcd's client port: %w", err)
	}
	run := s.startAlone
	switch {
	case s.cfg.inMemory && s.cfg.Name != "":
		return s.startInGroup(ctx, life)
	case s.cfg.inMemory:
		return s.startInMemory(ctx, s.startAlone)
	case !s.cfg.lone():
		keys, err := s.dir.writePeerKeys(s.cfg.Secret)
		if err == nil {
			s.peers, err = openPeerPort(s.cfg, keys, s.dir.hasMember())
		}
		if err != nil {
			return fmt.Errorf("cannot open etcd's peer port: %w", err)
		}
		s.tasks.Go(func() { s.fail(s.peers.serve()) })
		run = s.startWithPeers
	}
	if err = s.guard.do(func() error { return run(ctx) }); s.guard.Err() != nil {
		return s.cfg.explain(context.Cause(s.guard))
	}
	return err
}

func (s *Server) startInGroup(ctx, life context.Context) (err error) {
	s.group = &Group{server: s, life: life, died: map[string]bool{}}
	if s.group.tls, err = peerKeys(s.cfg.Secret, s.keepInMemory); err != nil {
		return fmt.Errorf("cannot keep etcd's keys: %w", err)
	}
	if s.cfg.Join != "" {
		return s.joinGroup(ctx)
	}
	return s.startInMemory(ctx, s.startAlone)
}

// ClientPort returns the port that clients connect to.
func (s *Server) ClientPort() int { return s.clients.Addr().(*net.TCPAddr).Port }

// Err delivers an error if the member fails, which never ends the process. It
// delivers nothing after Close, and is never closed.
func (s *Server) Err() <-chan error { return s.errs }

// Close stops the member without waiting for its clients, and releases its
// ports and folder. It may be called more than once.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		s.closing.Store(true)
		s.quiet.Store(true)
		s.hangUp()
		_ = s.guard.do(func() error {
			if s.grpc != nil {
				s.grpc.Stop()
			}
			if s.group != nil && s.etcd != nil {
				s.group.resign()
				return nil
			}
			s.handOver()
			return nil
		})
		if s.group != nil {
			s.peers = s.group.openedPort()
		}
		if s.peers != nil {
			s.peers.close()
		}
		_ = s.guard.do(func() error {
			s.tasks.Wait() // the janitor must not be left with a closed database
			s.stopEtcd()
			return nil
		})
		if s.dir != nil {
			s.dir.close()
		}
		for _, release := range s.releases {
			release()
		}
	})
}

// hangUp ends the tasks, and closes the client port and every connection to it.
func (s *Server) hangUp() {
	s.cancel()
	if s.clients != nil {
		s.clients.Close()
	}
}

func (s *Server) handOver() {
	if s.etcd == nil {
		return
	}
	done := make(chan struct{})
	go func(etcd *etcdserver.EtcdServer) {
		defer close(done)
		_ = etcd.TryTransferLeadershipOnShutdown() // or else they elect one
	}(s.etcd)
	select {
	case <-done:
	case <-time.After(handoverTimeout):
	}
}

func (s *Server) stopEtcd() {
	if s.etcd != nil {
		s.etcd.HardStop()
		s.etcd = nil
	}
}

func (s *Server) fail(err error) {
	if s.closing.Load() {
		return
	}
	select {
	case s.errs <- err:
	default:
	}
}

func (s *Server) errStopped() error {
	if s.group != nil {
		return errRemoved
	}
	return fmt.Errorf("etcd stopped, as it does when its cluster has replaced this member: to join again, move %s aside", s.cfg.Dir)
}
