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
	listen string
	// listener and server are those of a standalone launcher.
	listener net.Listener
	server   *coordinator.Server
	// host and route are those of a hosted job, and atEndpoint is set if this launcher began with its port.
	host       coordinator.Host
	route      *agent.Route
	atEndpoint bool
	// hostFailed delivers the error of a coordinator that no other launcher can stand in for.
	hostFailed <-chan error
	// redirect ends this launcher's part in its present store, and unshare undoes share.
	redirect, unshare func()
	store             *launcher.Store
}

func (c *runCluster) run(ctx context.Context, cfg launcher.Config) error {
	if err := c.open(ctx); err != nil {
		return err
	}
	l := c.launch
	c.store = cfg.Store
	launch := launcher.Launch{
		Job: l.Job, Cluster: c, Node: c.node.Name, Command: l.Command, Anonymous: l.Anonymous,
		Address: l.Address, Standing: l.Way == cmdline.Standing, Expected: l.Expected,
		ReadTimeout: l.ReadTimeout, CloseTimeout: l.CloseTimeout, Shared: c.route.Shared,
	}
	return c.untilSettled(ctx, func(ctx context.Context) error { return launcher.Run(ctx, cfg, launch) })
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
	if c.route != nil && c.route.Secret != c.node.Secret {
		c.route.Secret = c.node.Secret
	}
	c.client, err = api.NewClient(c.node.Coordinator, api.WithSecret(c.node.Secret), api.WithDialer(c.route.Dialer()))
	c.node.Client = c.client
	return err
}

func (c *runCluster) Reach(ctx context.Context) (_ launcher.Coordinator, err error) {
	switch {
	case c.launch.Way == cmdline.Hosted:
		err = c.reachEndpoint(ctx)
	case c.launch.Way == cmdline.Standalone && c.server == nil:
		cfg := c.coordinatorConfig()
		cfg.Listener = c.listener
		if c.server, err = coordinator.Start(ctx, cfg); err != nil {
			return nil, fmt.Errorf("host the coordinator: %w", err)
		}
		c.hostFailed = c.server.Err()
	}
	return c.guest(), err
}

func (c *runCluster) coordinatorConfig() coordinator.Config {
	return coordinator.Config{
		Ephemeral:      true,
		PortRange:      c.node.PortRange,
		Secret:         c.node.Secret,
		Advertise:      c.node.Advertise,
		FailureTimeout: c.launch.FailureTimeout,
		Logger:         c.node.Logger,
	}
}

func (c *runCluster) Register(job api.Job, storeID string) (_ <-chan error, err error) {
	failed := c.failed
	if hostFailed := c.hostFailed; hostFailed != nil {
		go func() { failed <- fmt.Errorf("the coordinator that this launcher hosts has failed: %w", <-hostFailed) }()
	}
	if warning := c.launch.Disagreement(job.Spec); warning != "" {
		c.logger.Warn(warning)
	}
	_, most := job.Spec.Size()
	c.agent, err = agent.Join(c.node, agent.Binding{
		Job: refOf(job), StoreID: storeID, Process: c.host.Process, Devices: c.devices, Procs: c.procs, Settings: c.launch.Settings,
		NodeRank: c.launch.NodeRank, Command: c.launch.Command, Anonymous: c.launch.Anonymous,
		Deadline: c.deadline, Hosted: c.launch.Way == cmdline.Hosted && most > 1,
	}, func(err error) { failed <- err })
	if err == nil {
		c.withdraw, c.unshare = c.announce(job), c.share(storeID)
	}
	return c.failed, err
}

func (c *runCluster) connect(context.Context, string) (*api.Stream, error) { return c.agent.Connect() }

func (c *runCluster) Leave(ctx context.Context) error {
	c.unshare()
	c.withdraw(ctx)
	return c.agent.Leave(ctx)
}

func (c *runCluster) Linger(ctx context.Context) {
	c.host.Linger(ctx)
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
	c.host.Close()
	if c.server != nil {
		c.server.Close()
	} else if c.listener != nil {
		c.listener.Close()
	}
}
