package gossip

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

var testKey = []byte("a secret that only these tests use")

// A network joins endpoints in memory, so that tests can cut any route and let
// minutes pass in a synctest bubble.
type network struct {
	t *testing.T

	mu      sync.Mutex
	hosts   map[netip.AddrPort]*memSockets
	drops   func(route) bool
	traffic map[route]int
	made    int
}

type route struct {
	from, to netip.AddrPort
	tcp      bool
}

func simulate(t *testing.T, test func(*testing.T, *network)) {
	// Go's race detector crashes when two threads run one bubble's timers at once (golang/go#78156).
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		// memberlist's goroutines end on timers, which stop with the test.
		t.Cleanup(func() { time.Sleep(time.Minute) })
		n := &network{t: t, hosts: map[netip.AddrPort]*memSockets{}, traffic: map[route]int{}}
		n.heal()
		test(t, n)
	})
}

func (n *network) cut(drops func(route) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.drops = drops
}

func (n *network) heal() { n.cut(func(route) bool { return false }) }

func (n *network) isolate(m *Endpoint) {
	n.cut(func(r route) bool { return r.from == m.Addr() || r.to == m.Addr() })
}

// pass returns whether r is open, and who listens at its end, if anyone.
func (n *network) pass(r route) (*memSockets, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.traffic[r]++
	if n.drops(r) || r.tcp && n.drops(route{r.to, r.from, true}) {
		return nil, false
	}
	return n.hosts[r.to], true
}

func (n *network) count(r route) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.traffic[r]
}

// open makes sockets at addr, or at a new address if that is zero.
func (n *network) open(addr netip.AddrPort) *memSockets {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.made++; !addr.IsValid() {
		addr = netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), uint16(20000+n.made))
	}
	s := &memSockets{net: n, addr: addr, inbox: make(chan packet, 1024), backlog: make(chan net.Conn, 1024), closed: make(chan struct{})}
	n.hosts[addr] = s
	return s
}

func (n *network) start(cfg Config) *Endpoint {
	n.t.Helper()
	socks := n.open(cfg.Bind)
	cfg.Bind, cfg.Key = socks.addr, testKey
	cfg, err := cfg.complete()
	if err != nil {
		n.t.Fatal(err)
	}
	m, err := startOn(socks, cfg)
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _ = m.Close() })
	return m
}

// cluster starts a coordinator and agents, and a pinger that tracks them all.
func (n *network) cluster(agents int) (*Pinger, []*Endpoint) {
	endpoints := []*Endpoint{n.start(Config{Name: "coordinator", Coordinator: true})}
	for i := range agents {
		endpoints = append(endpoints, n.start(Config{Name: fmt.Sprint("node", i+1)}))
	}
	w := endpoints[0].Pinger()
	watch(n.t, w, endpoints...)
	return w, endpoints
}

// watch has w track endpoints, and runs it until stop or the end of the test.
func watch(t *testing.T, w *Pinger, endpoints ...*Endpoint) (stop func()) {
	for _, m := range endpoints {
		w.Track(m.cfg.Name, m.Addr(), "first")
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func within(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(min(limit/100, 20*time.Millisecond)) {
		if time.Now().After(deadline) {
			t.Fatalf("not within %v: %s", limit, what)
		}
	}
}

// settling lets a new cluster's first pings finish, and ends between two routine ones.
const settling = time.Second + sweepInterval/2

// pingNow makes name urgent, and returns the first contact begun since.
func pingNow(t *testing.T, w *Pinger, name string, limit time.Duration) model.Sighting {
	t.Helper()
	now, timeout := time.Now(), time.After(limit)
	w.SetUrgent([]string{name})
	defer w.SetUrgent(nil)
	for {
		select {
		case <-w.Changed():
			if s := w.Sighting(name); !s.At.Before(now) {
				return s
			}
		case <-timeout:
			t.Fatalf("%s was not judged within %v", name, limit)
		}
	}
}

type packet struct {
	from netip.AddrPort
	data []byte
}

type memSockets struct {
	net     *network
	addr    netip.AddrPort
	inbox   chan packet
	backlog chan net.Conn
	closed  chan struct{}
}

func (s *memSockets) readFrom(b []byte) (int, netip.AddrPort, error) {
	select {
	case p := <-s.inbox:
		return copy(b, p.data), p.from, nil
	case <-s.closed:
		return 0, netip.AddrPort{}, net.ErrClosed
	}
}

func (s *memSockets) writeTo(b []byte, to netip.AddrPort) error {
	if peer, _ := s.net.pass(route{from: s.addr, to: to}); peer != nil {
		trySend(peer.inbox, packet{s.addr, bytes.Clone(b)})
	}
	return nil
}

func (s *memSockets) accept() (net.Conn, error) {
	select {
	case conn := <-s.backlog:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *memSockets) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	peer, open := s.net.pass(route{s.addr, to, true})
	switch {
	case !open:
		<-ctx.Done()
		return nil, ctx.Err()
	case peer == nil:
		return nil, syscall.ECONNREFUSED
	}
	near, far := net.Pipe()
	trySend(peer.backlog, far)
	return near, nil
}

func (s *memSockets) port() uint16 { return s.addr.Port() }

func (s *memSockets) close() error {
	s.net.mu.Lock()
	defer s.net.mu.Unlock()
	delete(s.net.hosts, s.addr)
	close(s.closed)
	return nil
}
