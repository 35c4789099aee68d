//go:build linux && bench

package crowd

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator"
	"github.com/rankcoord/rankcoord/launcher"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
	"github.com/rankcoord/rankcoord/launcher/supervise"
)

// A pool is a cost of each node's own, which begins once the node has its assignments. Those
// of a thousand nodes would by themselves keep the cores of a small machine busy.
func init() { agent.JoinNoPools() }

// Launcher is a simulated `coordctl run` of a hosted job, with 8 GPUs. It is wired as that command
// is, with its supervisor, agent, gossip port and part in hosting, but its workers are no processes.
type Launcher struct {
	launch  *cmdline.Launch
	node    agent.Config
	devices *agent.Devices
	host    coordinator.Host

	founder     bool
	agent       *agent.Launcher
	stopHosting func()
}

// NewLauncher reads a command line of `coordctl run`, and probes the devices.
func NewLauncher(ctx context.Context, name, secret string, line []string, log *slog.Logger) (l *Launcher, err error) {
	var flags cmdline.Flags
	set := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.Add(set)
	if err := set.Parse(line); err != nil {
		return nil, err
	}
	l = new(Launcher)
	if l.launch, err = flags.Resolve(cmdline.Input{Args: set.Args(), Getenv: func(string) string { return "" }}); err != nil {
		return nil, err
	}
	route, endpoint := &agent.Route{Secret: secret}, l.launch.Address
	l.node = agent.Config{Coordinator: endpoint, Secret: secret, Route: route, Name: name, Simulate: GPUs, Logger: log}
	l.host = coordinator.Host{
		Config:  coordinator.Config{Ephemeral: true, Secret: secret, FailureTimeout: l.launch.FailureTimeout, Logger: log},
		Process: rand.Text(), Endpoint: endpoint, Route: route, Logger: log,
	}
	if l.node.Client, err = api.NewClient(endpoint, api.WithSecret(secret), api.WithDialer(route.Dialer())); err != nil {
		return nil, err
	}
	l.devices, err = agent.ReadDevices(ctx, l.node)
	return l, err
}

// Found makes the launcher the one on the endpoint.
func (l *Launcher) Found(ctx context.Context) error {
	l.founder = true
	listener, err := net.Listen("tcp", l.launch.Address)
	if err == nil {
		_, err = l.host.Found(ctx, listener)
	}
	return err
}

// Run joins the job, and calls started whenever it would start workers. It returns why it has ended.
func (l *Launcher) Run(ctx context.Context, started func([]api.Assignment)) error {
	defer l.devices.Close()
	defer l.node.Client.Close()
	defer l.host.Close()
	cfg := launcher.Config{
		Connect: func(context.Context, string) (*api.Stream, error) { return l.agent.Connect() },
		Start: func(assignments []api.Assignment) (launcher.Workers, error) {
			started(assignments)
			return newIdleWorkers(), nil
		},
		Timeout: l.launch.JoinTimeout, Grace: l.launch.Grace, Logger: l.node.Logger,
	}
	return launcher.Run(ctx, cfg, launcher.Launch{
		Job: l.launch.Job, Cluster: l, Node: l.node.Name, Command: l.launch.Command, Anonymous: l.launch.Anonymous, Address: l.launch.Address,
		ReadTimeout: l.launch.ReadTimeout, CloseTimeout: time.Second, Shared: l.node.Route.Shared,
	})
}

// Reach implements launcher.Cluster, as do the next three.
func (l *Launcher) Reach(context.Context) (launcher.Coordinator, error) { return l.node.Client, nil }

// Register starts the agent, and waits for an invitation to copy the store.
func (l *Launcher) Register(job api.Job, storeID string) (_ <-chan error, err error) {
	failed := make(chan error, 1)
	l.agent, err = agent.Join(l.node, agent.Binding{
		Job: api.JobRef{Name: job.Name, UID: job.UID}, StoreID: storeID, Process: l.host.Process, Devices: l.devices, Procs: l.launch.Procs.Count,
		Settings: l.launch.Settings, Command: l.launch.Command, Anonymous: l.launch.Anonymous, Deadline: time.Now().Add(l.launch.JoinTimeout),
		Hosted: l.founder, // the others stand for launchers on machines of their own, whose addresses are not provisional
	}, func(err error) { failed <- err })
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var hosting sync.WaitGroup
	hosting.Go(func() { l.host.Serve(ctx, nil) })
	l.stopHosting = func() {
		cancel()
		hosting.Wait()
	}
	return failed, nil
}

// Leave stops the agent.
func (l *Launcher) Leave(ctx context.Context) error {
	l.stopHosting()
	return l.agent.Leave(ctx)
}

// Linger returns at once, since a crowd ends all together.
func (*Launcher) Linger(context.Context) {}

// idleWorkers run until they are told to end.
type idleWorkers struct {
	exits chan api.Exit
	end   func()
}

func newIdleWorkers() *idleWorkers {
	exits := make(chan api.Exit)
	return &idleWorkers{exits, sync.OnceFunc(func() { close(exits) })}
}

func (w *idleWorkers) Exits() <-chan api.Exit             { return w.exits }
func (w *idleWorkers) Stop(syscall.Signal, time.Duration) { w.end() }
func (w *idleWorkers) Kill()                              { w.end() }
func (w *idleWorkers) Finish()                            { w.end() }
func (*idleWorkers) Warm() bool                           { return false }
func (*idleWorkers) Signal(syscall.Signal)                {}
func (*idleWorkers) RunFor(time.Duration)                 {}
func (*idleWorkers) Release() []supervise.Process         { return nil }
func (*idleWorkers) PIDs() []int                          { return nil }
