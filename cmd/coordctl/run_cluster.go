package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator"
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
	logger *slog.Logger

	devices *agent.Devices
	procs   int
	agent   *agent.Launcher
	// failed takes the errors of the agent and the coordinator.
	failed chan error
	// withdraw undoes announce.
	withdraw func(context.Context)

	// deadline is that of the join timeout.
	deadline time.Time

	client *api.Client
	// listen is where this launcher would host, or "" if it must not.
	listen   string
	listener net.Listener
	server   *coordinator.Server
	store    *launcher.Store
}

func (c *runCluster) run(ctx context.Context, cfg launcher.Config) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	l := c.launch
	c.store = cfg.Store
	return launcher.Run(ctx, cfg, launcher.Launch{
		Job: l.Job, Cluster: c, Node: c.node.Name, Command: l.Command, Anonymous: l.Anonymous,
		Address: l.Address, Standing: l.Way == cmdline.Standing, Expected: l.Expected,
		ReadTimeout: l.ReadTimeout, CloseTimeout: l.CloseTimeout,
	})
}

// open settles the coordinator's address, the secret, and whether this launcher may host.
func (c *runCluster) open(ctx context.Context) (err error) {
	c.node.Coordinator, c.deadline = c.launch.Address, time.Now().Add(c.launch.JoinTimeout)
	switch c.launch.Way {
	case cmdline.Standalone:
		if c.listener, err = ports.Listen("127.0.0.1", c.ports); err != nil {
			return err
		}
		c.launch.Address = c.listener.Addr().String()
		c.node.Coordinator, c.node.Secret = c.launch.Address, trust.Generate()
	case cmdline.Hosted:
		return c.openEndpoint(ctx)
	}
	return c.newClient()
}

func (c *runCluster) newClient() (err error) {
	if c.client != nil {
		c.client.Close()
	}
	c.client, err = api.NewClient(c.node.Coordinator, api.WithSecret(c.node.Secret))
	return err
}

// Reach tries for the port each time, since whoever has it may be an earlier job's host that is closing.
func (c *runCluster) Reach(ctx context.Context) (_ launcher.Coordinator, err error) {
	if err := c.reconsider(ctx); err != nil {
		return nil, err
	}
	if c.listener == nil && c.listen != "" {
		c.listener, err = net.Listen("tcp", c.listen)
		if err != nil && (!ports.InUse(err) || c.launch.IsHost != nil) {
			return nil, fmt.Errorf("host the coordinator: %w; choose another port, or see that only one launcher is told to host", err)
		} else if err == nil {
			c.listener = c.store.Share(c.listener)
		}
	}
	if c.listener != nil && c.server == nil {
		if err := c.host(ctx); err != nil {
			return nil, fmt.Errorf("host the coordinator: %w", err)
		}
	}
	return c.guest(), nil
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

func (c *runCluster) Register(job api.Job, storeID string) (_ <-chan error, err error) {
	if c.server != nil {
		go func() {
			c.failed <- fmt.Errorf("the coordinator that this launcher hosts has failed: %w", <-c.server.Err())
		}()
	}
	if warning := c.launch.Disagreement(job.Spec); warning != "" {
		c.logger.Warn(warning)
	}
	_, most := job.Spec.Size()
	c.agent, err = agent.Join(c.node, agent.Binding{
		Job: refOf(job), StoreID: storeID, Devices: c.devices, Procs: c.procs, Settings: c.launch.Settings,
		NodeRank: c.launch.NodeRank, Command: c.launch.Command, Anonymous: c.launch.Anonymous,
		Deadline: c.deadline, Hosted: c.launch.Way == cmdline.Hosted && most > 1,
	}, func(err error) { c.failed <- err })
	if err == nil {
		c.withdraw = c.announce(job)
	}
	return c.failed, err
}

func (c *runCluster) connect(context.Context, string) (*api.Stream, error) { return c.agent.Connect() }

func (c *runCluster) Leave(ctx context.Context) error {
	c.withdraw(ctx)
	return c.agent.Leave(ctx)
}

func (c *runCluster) Linger(ctx context.Context) {
	if c.server != nil {
		c.server.AwaitLaunchers(ctx)
	}
}

func (c *runCluster) close() {
	if c.devices != nil {
		c.devices.Close()
	}
	if c.client != nil {
		c.client.Close()
	}
	if c.server != nil {
		c.server.Close()
	} else if c.listener != nil {
		c.listener.Close()
	}
}
