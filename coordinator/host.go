package coordinator

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// takeOverPace is how often a launcher on the endpoint's machine tries for that port, once the store is shared.
const takeOverPace = 250 * time.Millisecond

// Hosts says which launchers have a copy of their job's store.
type Hosts = model.Hosts

// Route is what a Host needs of an agent.Route.
type Route interface {
	Hosts() (Hosts, <-chan struct{})
	DialPast(ctx context.Context, port int) (net.Conn, error)
}

// IgnoreProxy keeps a process's Hosts from reaching each other through the
// environment's proxy. Call it first: it changes the environment for a moment.
func IgnoreProxy() { embedetcd.IgnoreProxy() }

// A Host is one launcher's part in hosting its job's coordinator. The launcher on the
// endpoint founds the store. Once the job has formed, two more are invited to be members of
// its etcd, each with a coordinator of its own, and the one that leads Raft makes the plans.
// Its methods must not run at the same time.
type Host struct {
	// Config is that of each coordinator that runs here, but for its Listener.
	Config Config
	// Process is the launcher's, as in its agent's Binding.
	Process string
	// Endpoint is the job's, as this launcher reaches it.
	Endpoint string
	Route    Route
	// Logger takes what the launcher's user should know.
	Logger *slog.Logger

	endpoint *endpoint
	server   *Server
}

// membership places a Host's coordinator in its store's group. join is "" for the founder.
type membership struct{ name, join, endpoint string }

func (c Config) founder() bool { return c.member.join == "" }

// Found starts a new store at the endpoint, whose listener it takes over. The
// channel delivers the cause if the store fails before any other launcher has a copy.
func (h *Host) Found(ctx context.Context, l net.Listener) (<-chan error, error) {
	h.endpoint = serveEndpoint(l, h.Route, true)
	cfg := h.Config
	cfg.Listener, cfg.member = h.endpoint.founder, membership{name: h.Process}
	server, err := Start(ctx, cfg)
	if err != nil {
		return nil, err
	}
	h.server = server
	failed := make(chan error, 1)
	go func() {
		err := <-server.Err()
		if hosts, _ := h.Route.Hosts(); !hosts.Shared {
			failed <- err
		}
	}()
	return failed, nil
}

// Forward takes over the endpoint's listener, and passes its connections on to the store's hosts.
func (h *Host) Forward(l net.Listener) { h.endpoint = serveEndpoint(l, h.Route, false) }

// Serve takes up invitations until ctx ends. If listen is not nil, it also takes
// over the endpoint's port should that fall free, so that the job is still found there.
func (h *Host) Serve(ctx context.Context, listen func() (net.Listener, error)) {
	for warned := false; ctx.Err() == nil; {
		hosts, changed := h.Route.Hosts()
		var stopped <-chan struct{}
		var again <-chan time.Time
		if at, invited := hosts.Invited[h.Process]; invited && h.server == nil {
			err := h.takeCopy(ctx, hosts.Leader, at)
			if err == nil {
				h.Logger.Info("this launcher has a copy of the job's store, and can take its host's place")
			} else if ctx.Err() == nil && !warned {
				warned = true
				h.Logger.Warn("cannot keep a copy of the job's store, so the job may not survive the loss of its host", "cause", err)
			}
			again = time.After(copyLimit / 3)
		}
		if h.server != nil {
			stopped = h.server.running.Done()
		}
		if hosts.Shared && h.endpoint == nil && listen != nil {
			if l, err := listen(); err == nil {
				h.Forward(l)
			}
			again = time.After(takeOverPace)
		}
		select {
		case <-stopped:
			h.Logger.Info("this launcher no longer has a copy of the job's store", "cause", context.Cause(h.server.running))
			h.Abandon()
		case <-changed:
		case <-again:
		case <-ctx.Done():
		}
	}
}

// takeCopy starts a coordinator whose etcd joins the store's.
func (h *Host) takeCopy(ctx context.Context, leader, at string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, copyLimit)
	defer cancel()
	cfg := h.Config
	cfg.Advertise, cfg.member = at, membership{name: h.Process, join: leader, endpoint: h.Endpoint}
	if cfg.Secret != "" {
		at = "" // the launcher's address may be provisional
	}
	within, _ := ports.ParseRange(cfg.PortRange) // Start reports it
	if cfg.Listener, err = ports.Listen(at, within); err == nil {
		h.server, err = Start(ctx, cfg)
	}
	return err
}

// Abandon stops this launcher's coordinator, if it has one, and keeps the endpoint.
func (h *Host) Abandon() {
	if h.server != nil {
		h.server.Close()
		h.server = nil
	}
}

// Linger returns once no other launcher needs this one's coordinator, or when ctx ends.
func (h *Host) Linger(ctx context.Context) {
	s := h.server
	if s == nil {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for led := time.Now(); await.Sleep(s.running, busyPace) && ctx.Err() == nil; {
			if s.group.HasLeader() {
				led = time.Now()
			}
			// With no quorum it is of no use. And a job that goes on will find another launcher for its place.
			if time.Since(led) > s.cfg.FailureTimeout || !s.cfg.founder() && len(s.group.Voters()) > 1 && len(s.liveJobs()) > 0 {
				return
			}
		}
	}()
	s.AwaitLaunchers(ctx)
}

// Close hands this launcher's part over to the other hosts, and frees its ports.
func (h *Host) Close() {
	h.Abandon()
	if h.endpoint != nil {
		h.endpoint.Close()
		h.endpoint = nil
	}
}

func (s *Server) liveJobs() (names []string) {
	s.mirror.Read(func(state *model.State) {
		for name, head := range state.Heads {
			if !head.State.Over() {
				names = append(names, name)
			}
		}
	})
	return names
}
