package coordinator

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// claimPace is how often the endpoint is asked whether it has founded another store.
const claimPace = 250 * time.Millisecond

// endpoint is the port that a job's launchers were told of. Its connections go to
// the coordinator that was founded on it while that runs, and otherwise to any of the store's hosts.
type endpoint struct {
	net.Listener
	route Route
	life  context.Context
	end   context.CancelFunc
	// founder is nil if no coordinator was founded here.
	founder *founderListener
}

func serveEndpoint(l net.Listener, route Route, founding bool) *endpoint {
	e := &endpoint{Listener: l, route: route}
	e.life, e.end = context.WithCancel(context.Background())
	context.AfterFunc(e.life, func() { l.Close() })
	if founding {
		e.founder = &founderListener{endpoint: e, conns: make(chan net.Conn), closed: make(chan struct{})}
	}
	go func() {
		for e.life.Err() == nil {
			if conn, err := l.Accept(); err == nil {
				go e.dispatch(conn)
			} else {
				await.Sleep(e.life, calmPace) // the process has no files left
			}
		}
	}()
	return e
}

func (e *endpoint) Close() error {
	e.end()
	return e.Listener.Close()
}

func (e *endpoint) dispatch(conn net.Conn) {
	if e.founder != nil {
		select {
		case e.founder.conns <- conn:
			return
		case <-e.founder.closed:
		}
	}
	defer conn.Close()
	host, err := e.route.DialPast(e.life, e.Addr().(*net.TCPAddr).Port)
	if ports.Refused(err) {
		e.end() // a closed port tells launchers that the store has gone
	}
	if err != nil {
		return
	}
	defer context.AfterFunc(e.life, func() { host.Close() })()
	go func() {
		_, _ = io.Copy(host, conn)
		host.Close()
	}()
	_, _ = io.Copy(conn, host)
}

// founderListener is the endpoint as its own coordinator has it.
type founderListener struct {
	*endpoint
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *founderListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close closes the port too, unless the store lives on elsewhere.
func (l *founderListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	if hosts, _ := l.route.Hosts(); hosts.Shared {
		return nil
	}
	return l.endpoint.Close()
}

// claimEndpoint keeps a launcher that is started again on the endpoint from running a
// second job. It cannot know of the first, and founds a store; this sends it on from there.
func (s *Server) claimEndpoint(ctx context.Context) {
	other, err := etcdstore.Open(etcdstore.Config{Endpoints: s.cfg.endpoints(s.cfg.member.endpoint), TLS: s.cfg.secret.EtcdClientTLS()})
	if err != nil {
		s.cfg.Logger.Warn("a launcher that is started again on the endpoint will not find this job", "endpoint", s.cfg.member.endpoint, "error", err)
		return
	}
	defer other.Close()
	for await.Sleep(ctx, claimPace) {
		for _, job := range s.liveJobs() {
			_ = other.Redirect(ctx, job, s.hosts()) // mostly, nothing is there
		}
	}
}
