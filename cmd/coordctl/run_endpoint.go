package main

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator"
	"github.com/rankcoord/rankcoord/internal/trust"
	"github.com/rankcoord/rankcoord/launcher"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
)

// openEndpoint settles a hosted job's address and secret.
func (c *runCluster) openEndpoint(ctx context.Context) error {
	c.launch.AskSlurm(ctx)
	c.route = new(agent.Route)
	c.node.Coordinator, c.node.Route = c.launch.Address, c.route
	c.host = coordinator.Host{Process: rand.Text(), Route: c.route, Logger: c.logger}
	if c.node.Secret == "" && (c.launch.Public() || c.launch.ExpectsOthers()) {
		secret, created, err := trust.Create("")
		switch file, _ := trust.DefaultFile(); {
		case err != nil && c.launch.Lone():
			secret = trust.Generate() // only a spare could miss it
		case err != nil && c.launch.Public():
			return fmt.Errorf("%w; or set the same COORD_SECRET for every launcher", err)
		case err != nil:
			c.logger.Warn("only launchers on this machine can join, for want of a secret: set the same COORD_SECRET for every launcher", "cause", err)
		case created:
			c.logger.Info("created a secret, which every launcher needs: through a shared home folder, or in COORD_SECRET", "file", file)
		}
		c.node.Secret = secret
	}
	return c.newClient()
}

// reconsider looks the endpoint's name up again, until it turns out to be this machine.
func (c *runCluster) reconsider(ctx context.Context) error {
	if c.listen != "" {
		return nil
	}
	hosting := c.launch.Hosting(ctx, c.node.Name, c.node.Secret != "")
	if c.listen = hosting.Listen; hosting.Own == "" {
		return nil
	}
	c.node.Coordinator = hosting.Own
	return c.newClient()
}

// guest returns the client to join with.
func (c *runCluster) guest() launcher.Coordinator {
	if c.launch.Way == cmdline.Hosted && c.node.Secret == "" {
		return secretless{c.client, c}
	}
	return c.client
}

// secretless is the client of a launcher that found no secret, and on loopback
// needed none. Node rank 0 may have created one since.
type secretless struct {
	*api.Client
	run *runCluster
}

func (s secretless) Cluster(ctx context.Context) (api.Cluster, error) {
	cluster, err := s.Client.Cluster(ctx)
	if api.CodeOf(err) != api.CodeUnauthorized {
		return cluster, err
	}
	if s.run.node.Secret, _ = trust.Load(""); s.run.node.Secret == "" || s.run.newClient() != nil {
		return cluster, err
	}
	return cluster, api.Errorf(api.CodeUnavailable, "the host has only just created the secret")
}
