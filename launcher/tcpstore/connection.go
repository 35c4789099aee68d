package tcpstore

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync"
)

const (
	// bufferSize fits the usual request. It is small because every rank has a connection.
	bufferSize = 512
	// failureKey is where PyTorch's NCCL watchdog puts its rank, a minute before it ends its process.
	failureKey = "/exception_dump"
)

// connection is a client's socket.
type connection struct {
	net.Conn
	server *Server
	client *client
	// writing keeps replies in order. It guards spare, the buffer of the last write.
	writing sync.Mutex
	spare   []byte
}

// serve has a connection until it closes, or the server does.
func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(s.ctx, func() { conn.Close() })()
	d := &decoder{Reader: bufio.NewReaderSize(conn, bufferSize), memory: account{budget: s.store.budget}}
	if !s.admit(conn, d) {
		return
	}
	c := &connection{Conn: conn, server: s}
	// A client that does not read must not hold up the one that wakes it.
	c.client = s.store.newClient(func() { go c.flush() })
	err := c.answer(d)

	d.memory.settle()
	s.mu.Lock()
	s.store.leave(c.client)
	c.client.replies = nil
	c.client.unsent.settle()
	s.mu.Unlock()
	if why, ok := errors.AsType[refusal](err); ok {
		s.refused.Do(func() {
			s.cfg.Logger.Warn("PyTorch's store has closed a client's connection; TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1 leaves the store to rank 0",
				"client", conn.RemoteAddr().String(), "cause", why)
		})
	}
}

// answer applies every request that arrives, even after the client has gone: a
// set has no reply, so a process may send one and exit.
func (c *connection) answer(d *decoder) error {
	s := c.server
	for r := new(request); ; {
		if err := d.next(r); err != nil {
			return err
		}
		s.mu.Lock()
		err := s.store.apply(c.client, r)
		answered := len(c.client.replies) > 0
		s.mu.Unlock()
		if err != nil {
			return err
		}
		if answered {
			c.flush()
		}
		if r.op == opSet && r.keys[0] == failureKey {
			s.noteFailure(r.values[0])
		}
	}
}

// flush sends the client's replies. If that fails, the reading soon will.
func (c *connection) flush() {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.server.mu.Lock()
	replies, unsent := c.client.replies, c.client.unsent
	c.client.replies, c.client.unsent.held = c.spare, 0
	c.server.mu.Unlock()
	if len(replies) > 0 {
		_, _ = c.Write(replies)
	}
	unsent.settle()
	if c.spare = nil; cap(replies) <= bufferSize {
		c.spare = replies[:0]
	}
}

func (s *Server) noteFailure(value []byte) {
	if len(value) != 4 || s.cfg.Failed == nil {
		return
	}
	if rank := binary.LittleEndian.Uint32(value); int64(rank) < int64(s.cfg.Ranks) {
		s.failed.Do(func() { s.cfg.Failed(int(rank)) })
	}
}
