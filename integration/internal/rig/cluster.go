//go:build linux

package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// Cluster is a set of coordinators and agents on loopback.
type Cluster struct {
	Checks
	// Secret is "" in a cluster from NewOpenCluster.
	Secret string
	// Env is every process's environment. Add to it before starting them.
	Env []string
	// Coordinators has the addresses of those that have been started.
	Coordinators []string
	// Coordd is the first coordinator that was started.
	Coordd *Server

	prefix  []string
	clients *sync.Map // by secret and addresses
}

// Server is a coordinator or an agent.
type Server struct {
	*Process
	Name, Addr, DataDir string
	Client              *api.Client
}

// NewCluster returns a cluster with a secret, and nothing running yet.
func NewCluster(t *testing.T) *Cluster {
	c := NewOpenCluster(t)
	c.Secret = trust.Generate()
	c.Env = append(c.Env, "COORD_SECRET="+c.Secret)
	return c
}

// NewOpenCluster is NewCluster with no secret.
func NewOpenCluster(t *testing.T) *Cluster {
	return &Cluster{Checks: Checks{t}, Env: Env(t), clients: new(sync.Map)}
}

// WithCoordinator starts Coordd, and returns the cluster. Its leases are long,
// for tests that lose no node, in which a loaded machine must not seem to.
func (c *Cluster) WithCoordinator(flags ...string) *Cluster {
	c.T.Helper()
	c.Coordinator(append([]string{"--failure-timeout", "1m"}, flags...)...)
	return c
}

// Run runs a subtest, whose processes end with it. Subtests share the
// coordinators, and keep apart by starting and selecting agents of their own.
func (c *Cluster) Run(name string, test func(*Cluster)) {
	c.T.Run(name, func(t *testing.T) {
		sub := c.With()
		sub.T, sub.clients = t, new(sync.Map)
		test(sub)
	})
}

// With returns a copy of the cluster that starts processes with more variables.
func (c *Cluster) With(env ...string) *Cluster {
	other := *c
	other.Env, other.Coordinators = slices.Concat(c.Env, env), slices.Clone(c.Coordinators)
	return &other
}

// Under returns a copy of the cluster that starts processes by a prefix, such as a netlab host's Command().
func (c *Cluster) Under(prefix ...string) *Cluster {
	other := c.With()
	other.prefix = slices.Concat(prefix, c.prefix)
	return other
}

// Addr returns a loopback address with free ports after it.
func Addr(t testing.TB) string { return fmt.Sprintf("127.0.0.1:%d", Ports(t)) }

// Coordinator starts a coordd with more flags, and returns once it answers.
func (c *Cluster) Coordinator(flags ...string) *Server {
	c.T.Helper()
	s := c.StartCoordinator(Addr(c.T), flags...)
	s.AwaitReady()
	return s
}

// StartCoordinator starts a coordd at an address, and does not wait for it.
func (c *Cluster) StartCoordinator(addr string, flags ...string) *Server {
	c.T.Helper()
	s := &Server{Addr: addr, DataDir: c.T.TempDir()}
	s.Client = c.connect(api.NewClient, addr)
	s.Process = c.Start("coordd", append([]string{"--listen", addr, "--data-dir", s.DataDir}, flags...)...)
	if c.Coordd == nil {
		c.Coordd = s
	}
	if !slices.Contains(c.Coordinators, addr) {
		c.Coordinators = append(c.Coordinators, addr)
	}
	return s
}

// StartPeers starts coordinators that share an embedded etcd, and does not wait for them.
func (c *Cluster) StartPeers(count int, flags ...string) (peers []*Server) {
	c.T.Helper()
	addrs := make([]string, count)
	for i := range addrs {
		addrs[i] = Addr(c.T)
	}
	for _, addr := range addrs {
		peers = append(peers, c.StartCoordinator(addr, append([]string{"--peers", strings.Join(addrs, ",")}, flags...)...))
	}
	return peers
}

// AwaitReady returns once a coordinator has its store, or an agent answers.
func (s *Server) AwaitReady() {
	s.t.Helper()
	Eventually(s.t, s.Addr+" to answer", func() error {
		_, err := s.Client.Jobs(s.t.Context())
		return err
	})
}

// Agent starts a coord-agent with more flags, and returns once it has registered.
func (c *Cluster) Agent(name string, flags ...string) *Server {
	c.T.Helper()
	s := c.StartAgent(name, flags...)
	s.Await("msg=registered")
	return s
}

// StartAgent is Agent, but does not wait.
func (c *Cluster) StartAgent(name string, flags ...string) *Server {
	c.T.Helper()
	return c.StartAgentAt(Addr(c.T), name, flags...)
}

// StartAgentAt is StartAgent at an address.
func (c *Cluster) StartAgentAt(addr, name string, flags ...string) *Server {
	c.T.Helper()
	s := &Server{Name: name, Addr: addr, DataDir: c.T.TempDir()}
	s.Client = c.connect(api.NewAgentClient, addr)
	s.Process = c.Start("coord-agent", append([]string{"--name", name, "--listen", s.Addr, "--data-dir", s.DataDir}, flags...)...)
	return s
}

// Start starts one of the binaries, with the cluster's coordinators in COORD_COORDINATOR.
func (c *Cluster) Start(binary string, args ...string) *Process {
	c.T.Helper()
	env := append(slices.Clone(c.Env), "COORD_COORDINATOR="+strings.Join(c.Coordinators, ","))
	return Start(c.T, env, slices.Concat(c.prefix, []string{Binary(binary)}, args)...)
}

// Ctl starts coordctl.
func (c *Cluster) Ctl(args ...string) *Process {
	c.T.Helper()
	return c.Start("coordctl", args...)
}

// Client returns a client of all of Coordinators. It is the same one for as
// long as they and the secret are, so it remembers which of them answered.
func (c *Cluster) Client() *api.Client {
	c.T.Helper()
	addrs := strings.Join(c.Coordinators, ",")
	key := [2]string{c.Secret, addrs}
	client, ok := c.clients.Load(key)
	if !ok {
		client, _ = c.clients.LoadOrStore(key, c.connect(api.NewClient, addrs))
	}
	return client.(*api.Client)
}

func (c *Cluster) connect(newClient func(string, ...api.Option) (*api.Client, error), addr string) *api.Client {
	c.T.Helper()
	client, err := newClient(addr, api.WithSecret(c.Secret))
	c.Must(err)
	c.T.Cleanup(client.Close)
	return client
}

// Fetch returns a worker's assignment, once there is one.
func (s *Server) Fetch(worker api.Worker) api.Assignment {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), Patience)
	defer cancel()
	assignment, err := s.Client.Fetch(ctx, worker)
	if err != nil {
		s.t.Fatalf("fetching from %s: %v", s.Addr, err)
	}
	return assignment
}
