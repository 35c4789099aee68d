package tcpstore

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"net"
)

const (
	// bufferSize fits the usual request. It is small because every rank has a connection.
	bufferSize = 512
	// failureKey is where PyTorch's NCCL watchdog puts its rank, a minute before it ends its process.
	// It does not with TORCH_NCCL_DUMP_ON_TIMEOUT=0, and the error then shows only when the process ends.
	failureKey = "/exception_dump"
)

// accept holds up its listener while the server has as many connections as it may.
func (s *Server) accept(conn net.Conn) {
	select {
	case s.slots <- struct{}{}:
		go s.serve(conn.(*net.TCPConn), s.early())
	case <-s.ctx.Done():
		conn.Close()
	}
}

// serve hands a connection, and its slot, to the loop if it is PyTorch's.
func (s *Server) serve(conn *net.TCPConn, early bool) {
	defer conn.Close()
	defer context.AfterFunc(s.ctx, func() { conn.Close() })()
	if d := (&decoder{Reader: bufio.NewReaderSize(conn, bufferSize)}); s.admit(conn, d, early) {
		err := s.loop.adopt(conn, d)
		if err == nil {
			return
		}
		s.noteRefusal(conn.RemoteAddr(), err)
	}
	<-s.slots
}

// answer applies a client's requests until they end, or one is refused.
func (s *Server) answer(c *client, d *decoder, peer net.Addr) {
	defer d.memory.settle()
	for r := new(request); ; {
		err := d.next(r)
		if err == nil {
			err = s.store.apply(c, r)
		}
		if why, refused := errors.AsType[refusal](err); refused {
			s.noteRefusal(peer, why)
		}
		if err != nil {
			return
		}
		if r.op == opSet && r.keys[0] == failureKey {
			s.noteFailure(r.values[0])
		}
	}
}

func (s *Server) noteRefusal(peer net.Addr, cause error) {
	if s.ctx.Err() == nil {
		s.refused.Do(func() {
			s.cfg.Logger.Warn("PyTorch's store has closed a client's connection; TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1 leaves the store to rank 0",
				"client", peer.String(), "cause", cause)
		})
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
