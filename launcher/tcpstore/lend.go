package tcpstore

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// A worker may want MASTER_PORT for a server of its own. Its hook then sends
// borrowRequest, and gets a byte once the store has stopped listening. When it
// closes its side of that connection, it gets another once the store listens
// again. The store keeps its keys and its clients throughout.
//
// The worker's peers may have connected before it asked, and found the store
// where they would have found nothing and tried again. Those connections are
// held, and forwarded to the worker's server when that is there.
const (
	borrowRequest = "\xffborrow"
	// borrowIfUnused is for a worker that only may want the port. It is refused once PyTorch has connected.
	borrowIfUnused = borrowRequest + " if unused"
)

// loan is what a server knows of who wants its port.
type loan struct {
	// lent ends when a worker first borrows the port, and used when PyTorch first connects.
	lent, used         context.Context
	markLent, markUsed context.CancelFunc
	// borrower is held for as long as a worker has the port.
	borrower *sync.Mutex
}

func newLoan() loan {
	l := loan{borrower: new(sync.Mutex)}
	l.lent, l.markLent = context.WithCancel(context.Background())
	l.used, l.markUsed = context.WithCancel(context.Background())
	return l
}

// early reports whether the port may yet turn out to be a worker's. Once PyTorch has connected, it is plainly the store's.
func (l *loan) early() bool { return l.lent.Err() == nil && l.used.Err() == nil }

// admit reports whether a new connection is PyTorch's. It sees any other through to its end,
// which comes at once unless it was accepted early.
func (s *Server) admit(conn net.Conn, d *decoder, early bool) bool {
	greets := false
	if early {
		greets = greetsBefore(s.lent, conn, d)
	} else {
		greets = d.greets()
	}
	switch head, _ := d.Peek(d.Buffered()); {
	case greets:
		s.markUsed()
	case string(head) == borrowRequest, string(head) == borrowIfUnused && s.used.Err() == nil:
		s.lend(conn)
	case early:
		select {
		case <-s.lent.Done():
			forward(s.ctx, conn, head, conn.LocalAddr().String)
		case <-s.used.Done():
		case <-s.ctx.Done():
		}
	}
	return greets
}

// greetsBefore is d.greets, but gives up when ctx ends: a peer may be waiting for its server to speak first.
func greetsBefore(ctx context.Context, conn net.Conn, d *decoder) bool {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = conn.SetReadDeadline(time.Now())
		close(interrupted)
	})
	greets := d.greets()
	if !stop() {
		<-interrupted
		_ = conn.SetReadDeadline(time.Time{})
	}
	return greets
}

// lend frees the port until the borrower's connection ends.
func (s *Server) lend(conn net.Conn) {
	if !s.borrower.TryLock() {
		return
	}
	s.stopListening()
	s.markLent()
	_, _ = conn.Write([]byte{ready})
	_, _ = io.Copy(io.Discard, conn)
	err := s.listen()
	s.borrower.Unlock()
	if err == nil {
		_, _ = conn.Write([]byte{ready})
	}
}
