//go:build bench

package gossip

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

// TestGossipPool runs a leader and one full pool on loopback for
// COORD_BENCH_GOSSIP, counted from when the news of its forming has died down.
// A false loss is a node that the leader finds not answering, or that a peer
// finds silent when it pings afterwards. Bytes are those sent, without IP, UDP
// and TCP headers; memory is live heap and stacks.
func TestGossipPool(t *testing.T) {
	span, err := time.ParseDuration(cmp.Or(os.Getenv("COORD_BENCH_GOSSIP"), "30s"))
	if err != nil || span <= 0 {
		t.Fatal("COORD_BENCH_GOSSIP must be a positive duration, such as 10m")
	}
	var sent atomic.Int64
	w := startMetered(t, Config{Name: "coordinator", Coordinator: true}, &sent).Pinger()
	empty := memoryInUse()
	nodes := make([]*Endpoint, fullPool)
	for i := range nodes {
		nodes[i] = startMetered(t, Config{Name: fmt.Sprint("node", i)}, &sent)
	}
	watch(t, w, nodes...)
	began := time.Now()
	pools := joinRing(t, "job", nodes)
	within(t, 5*time.Minute, "the pool forms", allKnow(pools))
	fmt.Printf("pool formed in seconds %.2f\n", time.Since(began).Seconds())
	within(t, 5*time.Minute, "the news dies down", func() bool {
		before := sent.Load()
		time.Sleep(sweepInterval)
		return sent.Load()-before < int64(len(nodes))*maxFrame
	})

	began, before := time.Now(), sent.Load()
	time.Sleep(span)
	rate := float64(sent.Load()-before) / time.Since(began).Seconds()
	losses := 0
	for i, node := range nodes {
		// Since also shows a loss that was over before this look.
		if c := w.Sighting(node.cfg.Name); c.Reach != model.Answers || c.Since.After(began) {
			losses++
		}
		for _, peer := range pools[i].Peers() {
			if node.PingPeer(t.Context(), peer.Target, "job").Reach != model.Answers {
				losses++
			}
		}
	}
	fmt.Printf("false losses %d\n", losses)
	fmt.Printf("bytes per node per second %.0f\n", rate/float64(len(nodes)))
	fmt.Printf("memory per node KiB %d\n", (memoryInUse()-empty)/int64(len(nodes))/1024)
	if losses > 0 {
		t.Error("healthy nodes were lost")
	}
}

func memoryInUse() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

func startMetered(t *testing.T, cfg Config, sent *atomic.Int64) *Endpoint {
	cfg.Bind, cfg.Key = loopback, testKey
	cfg, err := cfg.complete()
	if err != nil {
		t.Fatal(err)
	}
	socks, err := listen(cfg)
	if err != nil {
		t.Fatal(err)
	}
	m, err := startOn(meteredSockets{socks, sent}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

type meteredSockets struct {
	sockets
	sent *atomic.Int64
}

func (s meteredSockets) writeTo(b []byte, to netip.AddrPort) error {
	s.sent.Add(int64(len(b)))
	return s.sockets.writeTo(b, to)
}

func (s meteredSockets) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	conn, err := s.sockets.dial(ctx, to)
	if err != nil {
		return nil, err
	}
	return meteredConn{conn, s.sent}, nil
}

// A meteredConn counts for both ends.
type meteredConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c meteredConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.sent.Add(int64(n))
	return n, err
}

func (c meteredConn) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	c.sent.Add(int64(n))
	return n, err
}
