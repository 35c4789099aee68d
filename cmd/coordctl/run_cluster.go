package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/launcher"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
)

// runCluster is a launcher's launcher.Cluster: its agent, its client and, if it hosts one, its coordinator.
type runCluster struct {
	launch *cmdline.Launch
	node   agent.Config
	ports  ports.Range
	procs  int
	logger *slog.Logger

	client *api.Client
	// listen is where this launcher would host, or "" if it must not.
	listen   string
	listener net.Listener
	server   *coordinator.Server
}

// open settles the coordinator's address, the secret, and whether this launcher may host.
func (c *runCluster) open(ctx context.Context) (err error) {
	c.node.Coordinator = c.launch.Address
	switch c.launch.Way {
	case cmdline.Standalone:
		if c.listener, err = ports.Listen("127.0.0.1", c.ports); err != nil {
			return err
		}
		c.launch.Address = c.listener.Addr().String()
		c.node.Coordinator, c.node.Secret = c.launch.Address, trust.Generate()
	case cmdline.Hosted:
		if err := c.openEndpoint(ctx); err != nil {
			return err
		}
	}
	c.client, err = api.NewClient(c.node.Coordinator, api.WithSecret(c.node.Secret))
	return err
}

func (c *runCluster) openEndpoint(ctx context.Context) error {
	host, port, err := net.SplitHostPort(c.launch.Address)
	if err != nil {
		return err
	}
	loopback := address.IsLoopback(host)
	if !loopback && c.node.Secret == "" {
		var created bool
		if c.node.Secret, created, err = trust.Create(""); err != nil {
			return fmt.Errorf("%w; or set the same COORD_SECRET for every launcher", err)
		}
		if file, _ := trust.DefaultFile(); created {
			c.logger.Info("created a secret, which every launcher needs: through a shared home folder, or in COORD_SECRET", "file", file)
		}
	}

	isHost := c.launch.IsHost
	if isHost != nil && !*isHost {
		return nil
	}
	local := loopback || address.IsLocal(ctx, host)
	switch {
	case loopback:
		c.listen = c.launch.Address
	case local:
		c.listen = ":" + port
	case isHost != nil || c.node.Name == host:
		// Others reach this machine by a name or a NAT that it cannot use itself.
		c.listen, c.node.Coordinator = ":"+port, net.JoinHostPort("127.0.0.1", port)
		if outward, err := address.Outward(); err == nil && c.node.Advertise == "" {
			c.node.Advertise = outward.String()
		}
	}
	return nil
}

// Reach tries for the port each time, since whoever has it may be an earlier job's host that is closing.
func (c *runCluster) Reach(ctx context.Context) (_ launcher.Coordinator, err error) {
	if c.listener == nil && c.listen != "" {
		c.listener, err = net.Listen("tcp", c.listen)
		if err != nil && (!ports.InUse(err) || c.launch.IsHost != nil) {
			return nil, fmt.Errorf("host the coordinator: %w; choose another port, or see that only one launcher is told to host", err)
		}
	}
	if c.listener != nil && c.server == nil {
		if err := c.host(ctx); err != nil {
			return nil, fmt.Errorf("host the coordinator: %w", err)
		}
	}
	return c.client, nil
}

func (c *runCluster) host(ctx context.Context) (err error) {
	c.server, err = coordinator.Start(ctx, coordinator.Config{
		Listener:       c.listener,
		Ephemeral:      true,
		PortRange:      c.node.PortRange,
		Secret:         c.node.Secret,
		Advertise:      c.node.Advertise,
		FailureTimeout: c.launch.FailureTimeout,
		Logger:         c.node.Logger,
	})
	if err == nil && c.launch.Way == cmdline.Hosted {
		c.logger.Info("hosting the coordinator", "address", c.launch.Address)
	}
	return err
}

func (c *runCluster) Register(ctx context.Context, job api.Job, storeID string) (launcher.Member, error) {
	return agent.Join(ctx, c.node, agent.Binding{Job: job.Name, UID: job.UID, StoreID: storeID, Procs: c.procs, NodeRank: c.launch.NodeRank})
}

func (c *runCluster) Linger(ctx context.Context) {
	if c.server != nil {
		c.server.AwaitLaunchers(ctx)
	}
}

func (c *runCluster) close() {
	if c.client != nil {
		c.client.Close()
	}
	if c.server != nil {
		c.server.Close()
	} else if c.listener != nil {
		c.listener.Close()
	}
}
