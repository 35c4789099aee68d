//go:build linux && bench

package crowd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe"
)

const (
	nodesInLeaf  = 32
	nodesInSpine = 16 * nodesInLeaf
	// discoverers is how many nodes ask for the cluster at once, each on a connection of its own.
	discoverers = 16
)

// Nodes is a crowd of simulated nodes. It stops when the test ends.
type Nodes struct {
	t testing.TB
	// ctx ends with the test, or with the error of a node that has given up.
	ctx     context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	log     *slog.Logger

	nodes []*agent.Node
	meter *meter
	// A node holds a turn while it looks for the cluster, and then waits for the gate.
	turns      chan struct{}
	discovered *countdown
	gate       chan struct{}
}

// Name returns the name of a crowd's i-th node.
func Name(i int) string { return fmt.Sprint("node", i) }

// Gather starts the nodes, and returns once each has learnt from the coordinator
// where etcd is. None connects to it before Release.
func Gather(t testing.TB, cfg Config) *Nodes {
	t.Helper()
	c := &Nodes{t: t, turns: make(chan struct{}, discoverers), discovered: newCountdown(cfg.Size), gate: make(chan struct{})}
	c.ctx, c.fail = context.WithCancelCause(t.Context())
	c.log = newLogger(t)

	dir := t.TempDir()
	var links []*link
	for i := range cfg.Size {
		if i%cfg.Share == 0 {
			links = append(links, newLink(t, cfg))
		}
		l := links[len(links)-1]
		if cfg.Metered && i == cfg.Size/2 {
			l, c.meter = newLink(t, cfg), newMeter(t)
			l.via = c.meter
		}
		c.start(i, filepath.Join(dir, Name(i)), cmp.Or(cfg.Devices, GPUs), l)
	}
	t.Cleanup(c.running.Wait)
	c.discovered.wait(c.ctx, t, "the nodes to find the cluster")
	for _, l := range links {
		l.coordinator.Close() // or the idle connections would expire in the middle of a measurement
	}
	return c
}

// Release lets all the nodes connect and register at once.
func (c *Nodes) Release() { close(c.gate) }

// Received returns how many bytes etcd has sent to the metered node.
func (c *Nodes) Received() int64 { return c.meter.received.Load() }

func (c *Nodes) start(i int, dir, devices string, l *link) {
	offer := offerOf(i)
	offer.FilesDir = filepath.Join(dir, "files")
	if err := os.Mkdir(dir, 0o700); err != nil {
		c.t.Fatal(err)
	}
	prober, err := probe.New(probe.Options{Simulate: devices, Name: offer.Name})
	if err != nil {
		c.t.Fatal(err)
	}
	atGate := sync.OnceFunc(c.waitAtGate)
	n, err := agent.NewNode(c.ctx, agent.NodeConfig{
		Dir: dir, BootID: offer.BootID, Coordinator: l.coordinator, Prober: prober, Hold: madeUpPorts(), Logger: c.log,
		Open: func(etcd api.Etcd) (*etcdstore.Store, func(), error) {
			atGate()
			store, err := l.open(etcd)
			return store, func() {}, err
		},
	})
	if err != nil {
		c.t.Fatal(err)
	}
	c.nodes = append(c.nodes, n)
	c.running.Go(func() {
		defer prober.Close()
		select {
		case c.turns <- struct{}{}:
		case <-c.ctx.Done():
			return
		}
		if err := n.Run(c.ctx, offer); err != nil {
			c.fail(fmt.Errorf("%s has given up: %w", offer.Name, err))
		}
	})
}

func (c *Nodes) waitAtGate() {
	<-c.turns
	c.discovered.arrive()
	select {
	case <-c.gate:
	case <-c.ctx.Done():
	}
}

// offerOf describes the i-th node. It has no gossip address, so nobody dials the one that it has.
func offerOf(i int) model.Offer {
	return model.Offer{
		Name: Name(i), BootID: fmt.Sprintf("00000000-0000-4000-8000-%012x", i), Version: install.Version(),
		Address: netip.AddrFrom4([4]byte{198, 18, byte(i >> 8), byte(i)}).String(), Interface: "eth0",
		AgentURL: "http://127.0.0.1:7480",
		Topology: []string{fmt.Sprint("spine", i/nodesInSpine), fmt.Sprint("leaf", i/nodesInLeaf)},
	}
}

// madeUpPorts stands in for holding ports, of which one machine has too few for a crowd.
func madeUpPorts() func(int) (int, io.Closer, error) {
	const first, count = 40000, 20000
	var held int
	return func(number int) (int, io.Closer, error) {
		if number == 0 {
			number, held = first+held%count, held+1
		}
		return number, io.NopCloser(nil), nil
	}
}
