//go:build linux && bench

package crowd

import (
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
)

// meter is a TCP relay that counts what the server sends, TLS and HTTP/2 included.
type meter struct {
	listener net.Listener
	received atomic.Int64
}

func newMeter(t testing.TB) *meter {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return &meter{listener: listener}
}

// relay starts passing connections on to a URL, and returns the URL to use instead.
func (m *meter) relay(url string) string {
	scheme, server, _ := strings.Cut(url, "://")
	go func() {
		for {
			client, err := m.listener.Accept()
			if err != nil {
				return
			}
			go m.pass(client, server)
		}
	}()
	return scheme + "://" + m.listener.Addr().String()
}

// pass ends with either side. The client sees any error as a closed connection, and reports it.
func (m *meter) pass(client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, io.TeeReader(server, m))
}

func (m *meter) Write(data []byte) (int, error) {
	m.received.Add(int64(len(data)))
	return len(data), nil
}

// meteredConn adds what it reads to a meter's count.
type meteredConn struct {
	net.Conn
	meter *meter
}

func (c meteredConn) Read(data []byte) (int, error) { return io.TeeReader(c.Conn, c.meter).Read(data) }
