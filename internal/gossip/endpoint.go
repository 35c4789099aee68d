package gossip

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// streamTimeout bounds one exchange on a connection.
	streamTimeout = 5 * time.Second
	// errorPause keeps a socket that fails, say for want of descriptors, from spinning.
	errorPause = 10 * time.Millisecond

	agentOutbox       = 256
	coordinatorOutbox = 4096
)

// An Endpoint is one process's gossip port. It answers pings, relays the
// leader's, and carries its pools' traffic. It is safe for concurrent use.
type Endpoint struct {
	cfg     Config
	socks   sockets
	codec   codec
	poolKey []byte
	outbox  chan datagram

	advertised atomic.Pointer[netip.Addr]

	// ctx ends when the endpoint is closed.
	ctx   context.Context
	close func() error

	pending sync.Map // its own pings: nonce to chan message
	pools   sync.Map // label to *transport

	mu     sync.Mutex
	leader Leader
}

// Leader is what an endpoint has learnt from the leader's pings.
type Leader struct {
	// Pinged is when the latest came, or else when the endpoint started.
	Pinged time.Time
	// Host is where to ping the coordinator if it is a hosted one, and otherwise zero.
	Host Target
}

type datagram struct {
	to   netip.AddrPort
	data []byte
}

// Start listens and returns at once, having contacted nobody.
func Start(cfg Config) (*Endpoint, error) {
	cfg, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	socks, err := listen(cfg)
	if err != nil {
		return nil, err
	}
	return startOn(socks, cfg)
}

// startOn runs an endpoint on socks, which it takes over, given a complete configuration.
func startOn(socks sockets, cfg Config) (*Endpoint, error) {
	codec, codecErr := newCodec(cfg.Key)
	poolKey, keyErr := deriveKey(cfg.Key, "memberlist")
	if err := errors.Join(codecErr, keyErr); err != nil {
		return nil, errors.Join(err, socks.close())
	}
	depth := agentOutbox
	if cfg.Coordinator {
		depth = coordinatorOutbox
	}
	ctx, cancel := context.WithCancel(context.Background())
	e := &Endpoint{
		cfg: cfg, socks: socks, codec: codec, poolKey: poolKey, outbox: make(chan datagram, depth),
		ctx: ctx, leader: Leader{Pinged: time.Now()},
	}
	e.Advertise(cfg.Advertise)

	var running sync.WaitGroup
	buf := make([]byte, maxFrame)
	running.Go(e.drainOutbox)
	running.Go(func() {
		e.repeat(func() error {
			n, from, err := socks.readFrom(buf)
			if err == nil {
				e.dropped(from, e.handleDatagram(from, buf[:n]))
			}
			return err
		})
	})
	running.Go(func() {
		e.repeat(func() error {
			conn, err := socks.accept()
			if err == nil {
				running.Go(func() { e.dropped(conn.RemoteAddr(), e.handleStream(e.own(conn))) })
			}
			return err
		})
	})
	e.close = sync.OnceValue(func() error {
		cancel()
		defer running.Wait()
		return socks.close()
	})
	return e, nil
}

// Addr returns the address at which others reach the endpoint.
func (e *Endpoint) Addr() netip.AddrPort {
	return netip.AddrPortFrom(*e.advertised.Load(), e.socks.port())
}

// Advertise changes that address, for an endpoint that listens on all of them. Its present pools keep the old one.
func (e *Endpoint) Advertise(ip netip.Addr) { e.advertised.Store(&ip) }

// Self returns the endpoint as others ping it.
func (e *Endpoint) Self() Target { return Target{Name: e.cfg.Name, Addr: e.Addr()} }

// Leader returns what the leader's pings have shown so far.
func (e *Endpoint) Leader() Leader {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.leader
}

// Close frees the port, and stops the endpoint's pinger and pools. It waits for
// no peer and says no goodbye, since the closed port says more than that would.
// It may be called more than once.
func (e *Endpoint) Close() error { return e.close() }

// send queues a message, or drops it. Writing it here could block: datagrams
// for dead neighbours fill the socket's buffer while ARP looks for them.
func (e *Endpoint) send(to netip.AddrPort, msg message) {
	trySend(e.outbox, datagram{to, e.codec.seal(msg)})
}

func (e *Endpoint) drainOutbox() {
	for {
		select {
		case d := <-e.outbox:
			if err := e.socks.writeTo(d.data, d.to); err != nil {
				e.cfg.Logger.Debug("gossip cannot send", "to", d.to, "error", err)
			}
		case <-e.ctx.Done():
			return
		}
	}
}

func (e *Endpoint) repeat(receive func() error) {
	for e.ctx.Err() == nil {
		if err := receive(); err != nil && e.ctx.Err() == nil {
			e.cfg.Logger.Debug("gossip cannot receive", "error", err)
			time.Sleep(errorPause)
		}
	}
}

func (e *Endpoint) dropped(from fmt.Stringer, err error) {
	if err != nil {
		e.cfg.Logger.Debug("gossip dropped a message", "from", from, "error", err)
	}
}

func (e *Endpoint) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	conn, err := e.socks.dial(ctx, to)
	if err != nil {
		return nil, err
	}
	return e.own(conn), nil
}

// A stream is a connection that cannot outlive its endpoint.
type stream struct {
	net.Conn
	release func() bool
}

func (e *Endpoint) own(conn net.Conn) net.Conn {
	_ = conn.SetDeadline(time.Now().Add(streamTimeout))
	return stream{Conn: conn, release: context.AfterFunc(e.ctx, func() { _ = conn.Close() })}
}

func (s stream) Close() error {
	s.release()
	return s.Conn.Close()
}

// trySend sends v unless c is full.
func trySend[T any](c chan<- T, v T) {
	select {
	case c <- v:
	default:
	}
}
