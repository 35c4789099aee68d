package tcpstore

import (
	"bytes"
	"context"
	"io"
	"net"
	"time"
)

// speakWithin is how long a new connection to an Endpoint may stay silent before it is taken for the coordinator's.
const speakWithin = 5 * time.Second

// Endpoint is a launcher's listener for its coordinator. Under torchrun the
// store is at that port, and scripts name it in a tcp:// address, so an Endpoint
// forwards PyTorch's connections to the store, and accepts only the others.
type Endpoint struct {
	net.Listener
	ctx      context.Context
	cancel   context.CancelFunc
	accepted chan net.Conn
	store    func() string
}

// Share takes over a listener. store gives the store's address; while that is "", PyTorch's connections wait.
func Share(l net.Listener, store func() string) *Endpoint {
	e := &Endpoint{Listener: l, accepted: make(chan net.Conn), store: store}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	go acceptAll(l, func(conn net.Conn) { go e.sort(conn) })
	return e
}

// Accept implements net.Listener.
func (e *Endpoint) Accept() (net.Conn, error) {
	select {
	case conn := <-e.accepted:
		return conn, nil
	case <-e.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Close also breaks the connections that are being forwarded.
func (e *Endpoint) Close() error {
	e.cancel()
	return e.Listener.Close()
}

func (e *Endpoint) sort(conn net.Conn) {
	head := make([]byte, 1)
	_ = conn.SetReadDeadline(time.Now().Add(speakWithin))
	n, _ := conn.Read(head) // whoever reads next meets any error again
	_ = conn.SetReadDeadline(time.Time{})
	if n == 1 && mayOpen(head[0]) {
		forward(e.ctx, conn, head, e.store)
		conn.Close()
		return
	}
	select {
	case e.accepted <- peeked{conn, io.MultiReader(bytes.NewReader(head[:n]), conn)}:
	case <-e.ctx.Done():
		conn.Close()
	}
}

// peeked is a connection whose first bytes have been read, and are put back.
type peeked struct {
	net.Conn
	whole io.Reader
}

func (p peeked) Read(into []byte) (int, error) { return p.whole.Read(into) }
