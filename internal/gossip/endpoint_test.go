package gossip

import (
	"bytes"
	"encoding/hex"
	"errors"
	"net/netip"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

// These tests use real sockets and the real clock.
const longEnough = time.Minute

var loopback = netip.MustParseAddrPort("127.0.0.1:0")

func startOnLoopback(t *testing.T, cfg Config) *Endpoint {
	t.Helper()
	cfg.Bind = loopback
	m, err := Start(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func TestLifeOfAnEndpoint(t *testing.T) {
	for name, key := range map[string][]byte{"with a key": testKey, "without": nil} {
		t.Run(name, func(t *testing.T) {
			coordinator := startOnLoopback(t, Config{Name: "coordinator", Key: key, Coordinator: true})
			node := startOnLoopback(t, Config{Name: strings.Repeat("\xff", maxName), Key: key})
			w := coordinator.Pinger()
			watch(t, w, coordinator, node)

			within(t, longEnough, "the node answers", func() bool { return w.Sighting(node.cfg.Name).Reach == model.Answers })

			w.SetUrgent([]string{node.cfg.Name}) // spares the test the wait for a sweep
			if err := errors.Join(node.Close(), node.Close()); err != nil {
				t.Fatal(err)
			}
			within(t, longEnough, "the port refuses", func() bool { return w.Sighting(node.cfg.Name).Reach == model.Refuses })
		})
	}
}

func TestOutsidersAreTurnedAway(t *testing.T) {
	t.Parallel()
	coordinator := startOnLoopback(t, Config{Name: "coordinator", Key: testKey, Coordinator: true})
	outsiders := []*Endpoint{
		startOnLoopback(t, Config{Name: "wrong key", Key: []byte("another")}),
		startOnLoopback(t, Config{Name: "no key"}),
	}
	w := coordinator.Pinger()
	watch(t, w, outsiders...)
	for _, m := range outsiders {
		within(t, longEnough, m.cfg.Name+" is judged", func() bool { return w.Sighting(m.cfg.Name).Reach != model.Unasked })
		if got := w.Sighting(m.cfg.Name); got.Reach != model.Silent || got.Worked {
			t.Errorf("%s: got %+v, want silent", m.cfg.Name, got)
		}
	}
}

// The kernel accepts connections for a stopped process, which reads nothing.
func TestStoppedProcessIsSilent(t *testing.T) {
	t.Parallel()
	stopped, err := listen(Config{Bind: loopback})
	if err != nil {
		t.Fatal(err)
	}
	defer stopped.close()
	w := startOnLoopback(t, Config{Name: "coordinator", Coordinator: true}).Pinger()
	w.Track("stopped", netip.AddrPortFrom(loopback.Addr(), stopped.port()), "first")
	watch(t, w)
	if got := pingNow(t, w, "stopped", longEnough); got.Reach != model.Silent {
		t.Errorf("got %v, want silent", got.Reach)
	}
}

func TestTakenPort(t *testing.T) {
	for _, free := range []string{"tcp", "udp"} {
		t.Run(free+" is free", func(t *testing.T) {
			holder, err := listen(Config{Bind: loopback})
			if err != nil {
				t.Fatal(err)
			}
			defer holder.close()
			addr := netip.AddrPortFrom(loopback.Addr(), holder.port())
			if free == "tcp" {
				_ = holder.tcp.Close()
			} else {
				_ = holder.udp.Close()
			}
			if _, err := Start(Config{Name: "node", Bind: addr}); !errors.Is(err, syscall.EADDRINUSE) {
				t.Errorf("got %v, want address in use", err)
			}
		})
	}
}

func TestCloseDoesNotWaitForPeers(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		m, stopped := n.start(Config{Name: "node"}), n.open(netip.AddrPort{})
		join(t, m, PoolConfig{Label: "job", Size: 2, Seed: stopped.addr})
		idle, _ := stopped.dial(t.Context(), m.Addr())
		defer idle.Close()
		time.Sleep(settling)

		began := time.Now()
		_ = m.Close()
		if waited := time.Since(began); waited != 0 {
			t.Errorf("Close waited %v of simulated time", waited)
		}
	})
}

func TestBadConfig(t *testing.T) {
	all := netip.MustParseAddrPort("0.0.0.0:0")
	for want, cfg := range map[string]Config{
		"needs a name":         {Bind: loopback},
		"at most 300":          {Name: strings.Repeat("n", maxName+1), Bind: loopback},
		"open beyond loopback": {Name: "node", Bind: all, Advertise: loopback.Addr()},
		"cannot advertise":     {Name: "node", Bind: all, Key: testKey},
	} {
		if _, err := Start(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestLargestMessageFitsAFrame(t *testing.T) {
	c, err := newCodec(testKey)
	if err != nil {
		t.Fatal(err)
	}
	addr := netip.MustParseAddrPort("[2001:db8:ffff:ffff:ffff:ffff:ffff:ffff]:65535")
	name := bytes.Repeat([]byte("n"), maxName)
	frame := c.seal(message{
		Kind: kindRelay, Nonce: strings.Repeat("N", 64), Name: name, Target: addr, Origin: addr,
		Host: Target{Name: string(name), Addr: addr},
	})
	if got, err := c.read(bytes.NewReader(frame)); err != nil || !bytes.Equal(got.Name, name) {
		t.Errorf("a frame of %d bytes came back as %+v, %v", len(frame), got, err)
	}
	for i := range frame {
		damaged := bytes.Clone(frame)
		damaged[i] ^= 1
		for _, bad := range [][]byte{damaged, frame[:i]} {
			if _, err := c.read(bytes.NewReader(bad)); err == nil {
				t.Fatalf("a frame damaged or cut at byte %d was accepted", i)
			}
		}
	}
}

// These frames were sealed by release 421b251, and have fields that it alone knows.
func TestFramesOfTheFirstRelease(t *testing.T) {
	c, err := newCodec(testKey)
	if err != nil {
		t.Fatal(err)
	}
	addr := netip.MustParseAddrPort("192.0.2.1:7481")
	for frame, want := range map[string]message{
		"52008208a3e3cd27cc4852944530b600dab7e91aacf864b500db7582b4e3096b3497c2312a56e4c84811d89948ad8abd759e638d6631e9bb489cc6aad4b5e83bd8" +
			"1224772667d3cad44e83ee176a3d64a98fe2a38d634cf53cb983cb6997621c261cd11807efa0da480141d461e58aa576feb127b22dd20ea6d02d71f0e1dc666c050bc80e": {
			Kind: kindRelay, Nonce: "N", Name: []byte("a"), Target: addr,
		},
		"520084c983bd377c9ad0d8f5faae0bf7a8e50cba56d7610d0f0eaeb7f30fb7916fea073b4e596bb3266a6f9a585aa64fed31f5aa116b57b451721598c664c0c88d" +
			"47b97bc7497f314e83e077504cbd1d5b96990886be022d71a07c8e095d09153e8dbe4a236cfe5f7207cb871d9b8818f0fc44e60216e6c35cae5222720f17d71c6e04db9c934a": {
			Kind: kindAnswer, Nonce: "N", Name: []byte("a"), Origin: addr, Relayed: true,
		},
	} {
		if got, err := c.read(hex.NewDecoder(strings.NewReader(frame))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
}
