package gossip

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"
)

// A transport is one pool's part of an endpoint's port, until ctx ends. Unlike
// memberlist's own it does not spend 64 KiB on every datagram.
type transport struct {
	ctx      context.Context
	endpoint *Endpoint
	packets  chan *memberlist.Packet
	streams  chan net.Conn
}

// deliverPacket drops what memberlist cannot keep up with, so that pings are never stuck behind it.
func (t *transport) deliverPacket(from netip.AddrPort, b []byte) {
	trySend(t.packets, &memberlist.Packet{Buf: bytes.Clone(b), From: net.UDPAddrFromAddrPort(from), Timestamp: time.Now()})
}

// deliverStream reports whether memberlist has taken over conn.
func (t *transport) deliverStream(conn net.Conn) bool {
	select {
	case t.streams <- conn:
		return true
	case <-t.ctx.Done():
		return false
	}
}

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	addr := t.endpoint.Addr()
	return addr.Addr().AsSlice(), int(addr.Port()), nil
}

func (t *transport) WriteTo(b []byte, addr string) (time.Time, error) {
	to, err := netip.ParseAddrPort(addr)
	if err == nil {
		trySend(t.endpoint.outbox, datagram{to, bytes.Clone(b)})
	}
	return time.Now(), err
}

func (t *transport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	to, err := netip.ParseAddrPort(addr)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(t.ctx, timeout)
	defer cancel()
	return t.endpoint.dial(ctx, to)
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }

func (t *transport) StreamCh() <-chan net.Conn { return t.streams }

// Shutdown leaves the sockets to the endpoint that owns them.
func (t *transport) Shutdown() error { return nil }
