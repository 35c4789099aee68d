package gossip

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/net/netutil"

	"github.com/rankcoord/rankcoord/internal/ports"
)

const (
	// maxStreams bounds the accepted connections that are served at once.
	maxStreams = 64
	// coordinatorBuffer is the socket buffer for hundreds of pings at once. The
	// kernel may grant less, which costs some resends.
	coordinatorBuffer = 4 << 20
)

// sockets is all that an endpoint needs of the network.
type sockets interface {
	readFrom(b []byte) (int, netip.AddrPort, error)
	writeTo(b []byte, to netip.AddrPort) error
	accept() (net.Conn, error)
	dial(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	port() uint16
	close() error
}

// hostSockets is one port of this machine, for both UDP and TCP.
type hostSockets struct {
	udp    *net.UDPConn
	tcp    net.Listener
	dialer net.Dialer
}

func listen(cfg Config) (s *hostSockets, err error) {
	bind := func(port int) (err error) {
		s, err = bindBoth(netip.AddrPortFrom(cfg.Bind.Addr(), uint16(port)))
		return err
	}
	if port := cfg.Bind.Port(); port != 0 {
		err = bind(int(port))
	} else {
		err = ports.Try(cfg.Ports, bind)
	}
	if err != nil {
		return nil, fmt.Errorf("listen for gossip on %s: %w", cfg.Bind, err)
	}
	if cfg.Coordinator {
		_ = s.udp.SetReadBuffer(coordinatorBuffer)
		_ = s.udp.SetWriteBuffer(coordinatorBuffer)
	}
	return s, nil
}

func bindBoth(bind netip.AddrPort) (*hostSockets, error) {
	tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(bind))
	if err != nil {
		return nil, err
	}
	port := tcp.Addr().(*net.TCPAddr).AddrPort().Port()
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(bind.Addr(), port)))
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	s := &hostSockets{udp: udp, tcp: netutil.LimitListener(tcp, maxStreams)}
	if !bind.Addr().IsUnspecified() {
		// Connections leave from the same address as datagrams.
		s.dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(bind.Addr(), 0))
	}
	return s, nil
}

func (s *hostSockets) readFrom(b []byte) (int, netip.AddrPort, error) {
	n, from, err := s.udp.ReadFromUDPAddrPort(b)
	return n, unmap(from), err
}

func (s *hostSockets) writeTo(b []byte, to netip.AddrPort) error {
	_, err := s.udp.WriteToUDPAddrPort(b, to)
	return err
}

func (s *hostSockets) accept() (net.Conn, error) { return s.tcp.Accept() }

func (s *hostSockets) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return s.dialer.DialContext(ctx, "tcp", to.String())
}

func (s *hostSockets) port() uint16 { return s.udp.LocalAddr().(*net.UDPAddr).AddrPort().Port() }

func (s *hostSockets) close() error { return errors.Join(s.tcp.Close(), s.udp.Close()) }

func unmap(a netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(a.Addr().Unmap(), a.Port())
}
