// Package tcpstore serves PyTorch's TCPStore, at which a job's ranks find each other.
//
// The protocol is plain TCP, with no authentication and no way to refuse a
// request but to close the connection. wire.go reads it, and store.go decides
// what each request does; loop_linux.go does their I/O. rounds.go keeps one init_process_group from
// the next one's keys, and lend.go gives the port to a worker that wants it for itself.
package tcpstore

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/ports"
)

// A store's limits grow with its job. For each group of n ranks, gloo sets n values of 8n bytes.
const (
	baseMemory, memoryPerRank           = 256 << 20, 128 << 10
	baseConnections, connectionsPerRank = 16 << 10, 8
)

// acceptPause is the wait after a failure to accept, which is most likely a lack of descriptors.
const acceptPause = 50 * time.Millisecond

// Config describes one generation's store.
type Config struct {
	// Hosts are the addresses to listen on, with "" for all. Only the first is sure to be the machine's.
	Hosts []string
	Port  int
	// Ranks is the job's size.
	Ranks int
	// Failed, if set, is called once, with the first rank to report an error of NCCL's. It must not block.
	Failed func(rank int)
	Logger *slog.Logger
}

// Server is a store and its connections.
type Server struct {
	cfg    Config
	ctx    context.Context
	cancel context.CancelFunc
	// A server logs only its first refusal, and reports only the first failure of a rank.
	refused, failed sync.Once
	loan

	store *store
	loop  *loop
	// slots has a value for each connection.
	slots chan struct{}

	listening sync.Mutex
	listeners []net.Listener
}

// Listen starts an empty store.
func Listen(cfg Config) (*Server, error) {
	s := &Server{cfg: cfg, store: newStore(baseMemory + memoryPerRank*int64(cfg.Ranks)), loan: newLoan()}
	s.slots = make(chan struct{}, baseConnections+connectionsPerRank*cfg.Ranks)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	var err error
	if s.loop, err = startLoop(s); err == nil {
		err = s.listen()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close frees the port, and breaks every connection.
func (s *Server) Close() {
	s.cancel()
	s.stopListening()
}

func (s *Server) listen() error {
	s.listening.Lock()
	defer s.listening.Unlock()
	// A client is a process of the job, whose end the job hears of, so it needs no keep-alives.
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	for i, host := range s.cfg.Hosts {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		l, err := config.Listen(s.ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(s.cfg.Port)))
		if err != nil && (i == 0 || ports.InUse(err)) {
			return err
		} else if err == nil {
			s.listeners = append(s.listeners, l)
			go acceptAll(l, s.accept)
		}
	}
	return nil
}

func (s *Server) stopListening() {
	s.listening.Lock()
	defer s.listening.Unlock()
	for _, l := range s.listeners {
		_ = l.Close()
	}
	s.listeners = nil
}

// acceptAll passes on a listener's connections until it is closed.
func acceptAll(l net.Listener, take func(net.Conn)) {
	for {
		switch conn, err := l.Accept(); {
		case err == nil:
			take(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptPause)
		}
	}
}
