package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// hostTimeout is how long a host has to show that it serves the store.
const hostTimeout = 1500 * time.Millisecond

// Hosts says which launchers have a copy of their job's store.
type Hosts = model.Hosts

// A Route is a launcher's way to a store that launchers host. It leads to the
// endpoint until the store is shared, and then to any host that serves it. It is safe for concurrent use.
type Route struct {
	// Secret must be set before the first connection.
	Secret string

	changed await.Broadcast
	mu      sync.Mutex
	hosts   Hosts
	conns   map[*routedConn]bool
}

// Hosts returns what is known of the hosts, and a channel that closes when that changes. r may be nil.
func (r *Route) Hosts() (Hosts, <-chan struct{}) {
	if r == nil {
		return Hosts{}, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hosts, r.changed.Next()
}

// Learn replaces what is known of the hosts.
func (r *Route) Learn(hosts Hosts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hosts = hosts
	r.changed.Notify()
}

// Shared reports whether the store may outlive the launcher on the endpoint. r may be nil.
func (r *Route) Shared() bool {
	hosts, _ := r.Hosts()
	return hosts.Shared
}

// Dialer returns a function that connects to the store of the job that has an endpoint. Only
// if no host is left does that fail with syscall.ECONNREFUSED. It is nil if r is.
func (r *Route) Dialer() func(ctx context.Context, endpoint string) (net.Conn, error) {
	if r == nil {
		return nil
	}
	return r.dial
}

func (r *Route) dial(ctx context.Context, endpoint string) (_ net.Conn, err error) {
	if hosts, _ := r.Hosts(); hosts.Shared {
		if endpoint, err = r.pick(ctx, hosts.StoreID, append([]string{endpoint}, hosts.Addresses...)); err != nil {
			return nil, err
		}
	}
	conn, err := dial(ctx, endpoint)
	if ports.Refused(err) && r.Shared() {
		return nil, fmt.Errorf("%s has just gone", endpoint)
	} else if err != nil {
		return nil, err
	}
	routed := &routedConn{conn, r}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conns == nil {
		r.conns = map[*routedConn]bool{}
	}
	r.conns[routed] = true
	return routed, nil
}

// DialPast connects to the store for the launcher that is itself at the endpoint, which has a port.
func (r *Route) DialPast(ctx context.Context, port int) (net.Conn, error) {
	hosts, _ := r.Hosts()
	others := slices.DeleteFunc(slices.Clone(hosts.Addresses), func(addr string) bool { return address.Port(addr) == port })
	addr, err := r.pick(ctx, hosts.StoreID, others)
	if err != nil {
		return nil, err
	}
	return dial(ctx, addr)
}

func dial(ctx context.Context, addr string) (net.Conn, error) {
	return (&net.Dialer{Timeout: 2 * hostTimeout, KeepAlive: 5 * time.Second}).DialContext(ctx, "tcp", addr)
}

// pick returns the first address to show that it serves the store. A launcher
// that is started again on a host's port may have another for a moment.
func (r *Route) pick(ctx context.Context, storeID string, addresses []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	type answer struct {
		addr string
		err  error
	}
	answers := make(chan answer, len(addresses))
	for _, addr := range addresses {
		go func() { answers <- answer{addr, r.ask(ctx, storeID, addr)} }()
	}
	var trouble []string
	for range addresses {
		switch a := <-answers; {
		case a.err == nil:
			return a.addr, nil
		case !gone(a.err):
			trouble = append(trouble, a.err.Error())
		}
	}
	if len(trouble) == 0 {
		return "", fmt.Errorf("no launcher has the job's store any more (tried %s): %w", strings.Join(addresses, ", "), syscall.ECONNREFUSED)
	}
	slices.Sort(trouble)
	return "", fmt.Errorf("no launcher serves the job's store: %s", strings.Join(slices.Compact(trouble), "; "))
}

func (r *Route) ask(ctx context.Context, storeID, addr string) error {
	client, err := api.NewClient(addr, api.WithSecret(r.Secret))
	if err != nil {
		return err
	}
	defer client.Close()
	cluster, err := client.Cluster(ctx)
	if err == nil && cluster.StoreID != storeID {
		return etcdstore.ErrOtherStore
	}
	return err
}

// gone reports whether an error shows that an address has lost its store for good.
func gone(err error) bool {
	return ports.Refused(err) || errors.Is(err, etcdstore.ErrOtherStore) || api.CodeOf(err) == api.CodeUnauthorized
}

// hangUp closes the connections, so that their clients look for a host again.
func (r *Route) hangUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for conn := range r.conns {
		conn.Conn.Close()
	}
}

type routedConn struct {
	net.Conn
	route *Route
}

func (c *routedConn) Close() error {
	c.route.mu.Lock()
	delete(c.route.conns, c)
	c.route.mu.Unlock()
	return c.Conn.Close()
}

// followHosts keeps the route up to date until ctx ends, or it leads to another store.
func (n *Node) followHosts(ctx context.Context) {
	n.retryWithStore(ctx, func(store *etcdstore.Store, id string) error {
		return store.WatchHosts(ctx, func(hosts Hosts) bool {
			n.cfg.Route.Learn(hosts)
			return hosts.StoreID == id
		})
	})
}

// leaveSilentHosts looks for another host whenever a renewal of the lease is overdue.
// A connection to one that is frozen or cut off would take longer to break than the lease lasts.
func (n *Node) leaveSilentHosts(ctx context.Context) {
	for rest := time.Second; await.Sleep(ctx, rest); {
		n.mu.RLock()
		m := n.moment("")
		n.mu.RUnlock()
		if rest = m.overdue().Sub(m.now); rest > 0 {
			continue
		}
		if rest = max(m.failureTimeout/3, 2*hostTimeout); n.cfg.Route.Shared() && m.leaseEnd != m.started {
			n.cfg.Route.hangUp()
		}
	}
}
