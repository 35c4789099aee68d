package embedetcd

import (
	"context"
	"flag"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/internal/trust"
)

const loopback = "127.0.0.1"

func TestMain(m *testing.M) {
	// The tests spend their time waiting for elections, not on a processor.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}

func ephemeral() Config { return Config{Host: loopback, Ephemeral: true} }

// patient returns a context whose deadline only a hung test meets.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func newSecret(t testing.TB) *trust.Secret {
	t.Helper()
	secret, err := trust.Parse(trust.Generate())
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

// freeAddress returns a loopback address that stays this test's own.
func freeAddress(t *testing.T) string {
	t.Helper()
	held, err := ports.Hold(ports.Range{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { held.Close() })
	return net.JoinHostPort(loopback, strconv.Itoa(held.Port()))
}

func clusterConfigs(t *testing.T, secret *trust.Secret, size int) []Config {
	peers := make([]string, size)
	for i := range peers {
		peers[i] = freeAddress(t)
	}
	cfgs := make([]Config, size)
	for i := range cfgs {
		cfgs[i] = Config{Dir: t.TempDir(), Host: loopback, Self: peers[i], Peers: peers, Secret: secret}
	}
	return cfgs
}

func start(t *testing.T, cfg Config) *Server {
	t.Helper()
	return startAll(t, cfg)[0]
}

// startAll starts members side by side, since each may wait for the others.
func startAll(t *testing.T, cfgs ...Config) []*Server {
	t.Helper()
	servers := make([]*Server, len(cfgs))
	var wg sync.WaitGroup
	for i, cfg := range cfgs {
		if cfg.Logger == nil {
			cfg.Logger = slog.New(slog.NewTextHandler(&testLog{t: t}, nil)).With("member", cfg.Self)
		}
		wg.Go(func() {
			s, err := Start(patient(t), cfg)
			if err != nil {
				t.Errorf("start %s: %v", cfg.Self, err)
				return
			}
			t.Cleanup(s.Close)
			servers[i] = s
		})
	}
	if wg.Wait(); t.Failed() {
		t.FailNow()
	}
	return servers
}

// testLog writes to the test's log while the test runs.
type testLog struct{ t *testing.T }

func (l *testLog) Write(p []byte) (int, error) {
	select {
	case <-l.t.Context().Done():
		return len(p), nil
	default:
		return l.t.Output().Write(p)
	}
}

// writerFunc lets a test act on what is logged.
type writerFunc func(line string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

// wantWait starts a member, and checks that it waits and logs the given reason.
func wantWait(t *testing.T, cfg Config, reason string) {
	t.Helper()
	ctx, cancel := context.WithCancel(patient(t))
	defer cancel()
	cfg.Logger = slog.New(slog.NewTextHandler(writerFunc(func(line string) {
		if strings.Contains(line, reason) {
			cancel()
		}
	}), nil))
	s, err := Start(ctx, cfg)
	if err == nil {
		s.Close()
	}
	wantError(t, err, reason)
}

func endpoint(s *Server) string { return net.JoinHostPort(loopback, strconv.Itoa(s.ClientPort())) }

func connect(t *testing.T, s *Server) *clientv3.Client {
	t.Helper()
	c, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint(s)}, TLS: s.cfg.Secret.EtcdClientTLS(), Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// eventually calls try until it succeeds.
func eventually(t *testing.T, try func(context.Context) error) {
	t.Helper()
	ctx := patient(t)
	for {
		attempt, cancel := context.WithTimeout(ctx, 3*time.Second)
		err := try(attempt)
		cancel()
		if err == nil {
			return
		}
		select {
		case <-ctx.Done():
			t.Fatalf("gave up: %v", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func put(t *testing.T, s *Server, key, value string) (header *pb.ResponseHeader) {
	t.Helper()
	c := connect(t, s)
	eventually(t, func(ctx context.Context) error {
		resp, err := c.Put(ctx, key, value)
		if err == nil {
			header = resp.Header
		}
		return err
	})
	return header
}

func wantValue(t *testing.T, s *Server, key, want string) *pb.ResponseHeader {
	t.Helper()
	c := connect(t, s)
	var resp *clientv3.GetResponse
	eventually(t, func(ctx context.Context) (err error) {
		resp, err = c.Get(ctx, key)
		return err
	})
	if len(resp.Kvs) != 1 || string(resp.Kvs[0].Value) != want {
		t.Fatalf("%s holds %v for %q, want %q", s.cfg.Self, resp.Kvs, key, want)
	}
	return resp.Header
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}
