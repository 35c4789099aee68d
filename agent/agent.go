package agent

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/probe"
)

// Run is a daemon agent. It answers workers at once, from what it remembers,
// and keeps the node registered through any outage. It returns nil when ctx ends.
func Run(ctx context.Context, cfg Config) error {
	s, err := cfg.check()
	if err != nil {
		return err
	}
	if err := s.chooseDaemonPorts(); err != nil {
		return err
	}
	lock, err := s.lockDataDir()
	if err != nil {
		return err
	}
	defer lock.Close()
	prober, err := probe.New(s.probeOptions())
	if err != nil {
		return invalid(err)
	}
	defer prober.Close()
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("listening for workers (choose another place with --listen): %w", err)
	}
	a, err := s.newAgent(ctx, listener, nil, NodeConfig{Dir: s.DataDir, Prober: prober})
	if err != nil {
		return err
	}
	a.offer.FilesDir = filepath.Join(s.DataDir, "files")
	return a.run(ctx)
}

func (s *settings) chooseDaemonPorts() (err error) {
	if s.Listen == "" {
		s.Listen = "127.0.0.1"
	}
	if s.Listen, err = address.HostPort(s.Listen, api.DefaultAgentPort); err != nil {
		return invalid(err)
	}
	if port := address.Port(s.Listen); s.GossipPort == 0 && port != 0 {
		s.GossipPort = port + 1
	}
	if s.GossipPort < 0 || s.GossipPort > 65535 {
		return invalid(fmt.Errorf("there is no port %d for gossip: give one with --gossip-port", s.GossipPort))
	}
	return invalid(trust.RequireLoopback(s.secret, "the agent", s.Listen))
}

func (s *settings) lockDataDir() (lock *flock.Flock, err error) {
	if s.DataDir == "" {
		if s.DataDir, err = install.StateDir("agent", s.Name); err != nil {
			return nil, err
		}
	}
	if s.DataDir, err = filepath.Abs(s.DataDir); err != nil {
		return nil, err
	}
	// Workers of other users read their rank tables here.
	if err := os.MkdirAll(s.DataDir, 0o755); err != nil {
		return nil, fmt.Errorf("making the agent's --data-dir: %w", err)
	}
	lock = flock.New(filepath.Join(s.DataDir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the agent's --data-dir: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another agent is using %s: give this one its own --name or --data-dir", s.DataDir)
	}
	return lock, nil
}

// agent is a node with its listeners.
type agent struct {
	*settings
	node     *Node
	listener net.Listener
	offer    model.Offer
	hosted   bool // as in a Binding
}

// newAgent completes node. It takes over listener, and closes it if it fails.
func (s *settings) newAgent(ctx context.Context, listener net.Listener, launcher *model.Launcher, node NodeConfig) (_ *agent, err error) {
	defer func() {
		if err != nil {
			_ = listener.Close()
		}
	}()
	s.warnOfUnknownLabels()
	a := &agent{settings: s, listener: listener, offer: model.Offer{
		Name: s.Name, BootID: probe.BootID(), Launcher: launcher, Version: install.Version(), AgentURL: localURL(listener, s.secret),
		Prefer: s.Prefer, Labels: s.Labels, Topology: s.Topology, NVLink: s.NVLinkDomain,
	}}
	node.BootID, node.Coordinator, node.Open, node.Hold, node.Logger = a.offer.BootID, s.coordinator, s.openStore, s.holdPort, s.Logger
	node.HealthCheck = s.HealthCheck
	node.Route = s.Route
	a.node, err = NewNode(ctx, node)
	return a, err
}

func (a *agent) run(ctx context.Context) error {
	defer a.coordinator.Close()
	group, ctx := errgroup.WithContext(ctx)
	routes := a.routes()
	options := httpserve.ServeOptions{PlainLoopback: true, Logger: a.Logger}
	group.Go(func() error { return httpserve.Serve(ctx, a.listener, routes, a.serverTLS(), options) })
	if a.Socket != "" {
		group.Go(func() error {
			socket, err := httpserve.ListenUnix(a.Socket)
			if err != nil {
				return err
			}
			return httpserve.Serve(ctx, socket, routes, nil, options)
		})
	}
	group.Go(func() error {
		pools, err := a.joinNetwork(ctx)
		if pools == nil {
			return err
		}
		defer pools.Close()
		if a.Route != nil {
			go a.node.followHosts(ctx)
			go a.node.leaveSilentHosts(ctx)
		}
		if a.offer.Provisional {
			go a.settleAddress(ctx, pools.endpoint)
		}
		return a.node.Run(ctx, a.offer)
	})
	a.Logger.Info("answering workers", "node", a.Name, "at", a.offer.AgentURL)
	return group.Wait()
}

func (s *settings) holdPort(number int) (int, io.Closer, error) {
	within := s.ports
	if number != 0 {
		within = ports.Range{First: number, Last: number}
	}
	held, err := ports.Hold(within)
	if err != nil {
		return 0, nil, err
	}
	return held.Port(), held, nil
}
