//go:build linux

package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// Trust returns what derives from the cluster's secret, or nil if it has none.
func (c *Cluster) Trust() *trust.Secret {
	c.T.Helper()
	secret, err := trust.Parse(c.Secret)
	c.Must(err)
	return secret
}

// Token returns the token of a role.
func (c *Cluster) Token(role trust.Role) string { return c.Trust().Token(role) }

// Admin calls the first coordinator with every right.
func (c *Cluster) Admin() wire.Caller {
	if c.Secret == "" {
		return wire.Caller{URL: "http://" + c.Coordinators[0]}
	}
	return wire.Caller{URL: "https://" + c.Coordinators[0], TLS: c.Trust().ClientTLS(), Token: c.Token(trust.Admin)}
}

// Worker calls an agent as its workers do.
func (c *Cluster) Worker(agent *Server) wire.Caller {
	return wire.Caller{URL: "http://" + agent.Addr, Token: c.Token(trust.Worker)}
}

// Submit creates a job from the entries of a YAML flow mapping.
func (c *Cluster) Submit(name, entries string) api.Job {
	c.T.Helper()
	return wire.Decode[api.Job](c.Admin().Do(c.T, "PUT /v1/jobs/"+name, "{name: "+name+", "+entries+"}"))
}

// Form submits a job for the nodes in a hostlist, and waits until it runs.
func (c *Cluster) Form(name, nodes, entries string) api.Job {
	c.T.Helper()
	c.Submit(name, fmt.Sprintf("select: {names: %q}, %s", nodes, entries))
	return c.AwaitJob(name, api.Running, 1)
}

// Assignment returns what an agent tells one of its workers, once the job runs.
func (c *Cluster) Assignment(agent *Server, job string, localRank int) api.Assignment {
	c.T.Helper()
	return wire.Decode[api.Assignment](c.Worker(agent).Do(c.T, fmt.Sprintf("GET /v1/jobs/%s/assignment?wait=90s&local_rank=%d", job, localRank)))
}

// Exit reports a worker's exit to its agent.
func (c *Cluster) Exit(agent *Server, job string, generation int64, rank, status int) {
	c.T.Helper()
	c.Worker(agent).Do(c.T, fmt.Sprintf("POST /v1/jobs/%s/exit?generation=%d&rank=%d&status=%d", job, generation, rank, status)).Expect(200)
}

// RestartAgent kills an agent, and returns once it has started and registered again.
func (c *Cluster) RestartAgent(agent *Server) {
	c.T.Helper()
	agent.Restart()
	Eventually(c.T, agent.Name+" to register again", func() error {
		answer, err := c.Worker(agent).Try(c.T, "GET /readyz")
		if err == nil && answer.Status != 200 {
			err = errors.New(answer.Body)
		}
		return err
	})
}

// CtlJSON decodes what a coordctl command prints with -o json.
func (c *Cluster) CtlJSON(into any, args ...string) {
	c.T.Helper()
	c.Must(json.Unmarshal([]byte(c.Ctl(append(args, "-o", "json")...).Succeed()), into))
}

// Etcd returns a client of the embedded etcd, or of the one that cfg names.
func (c *Cluster) Etcd(cfg clientv3.Config) *clientv3.Client {
	c.T.Helper()
	if cfg.Endpoints == nil {
		cfg.Endpoints = wire.Decode[api.Cluster](c.Admin().Do(c.T, "GET /v1/cluster")).Etcd.Endpoints
		cfg.TLS = c.Trust().EtcdClientTLS()
	}
	cfg.Logger = zap.NewNop()
	client, err := clientv3.New(cfg)
	c.Must(err)
	c.T.Cleanup(func() { _ = client.Close() })
	return client
}

// Evaluate returns the environment of a real shell that has run a script.
func (c *Cluster) Evaluate(script string, inherited ...string) Environ {
	c.T.Helper()
	return c.Environ(Start(c.T, slices.Concat(c.Env, inherited), "sh", "-ec", `. "$0"; exec env -0`, File(c.T, "script", script)))
}
