//go:build linux && bench

package crowd

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

// link is the connections that some nodes share. They close when the test ends.
type link struct {
	coordinator *api.Client
	credentials *tls.Config
	via         *meter // may be nil

	once  sync.Once
	store *etcdstore.Store
	err   error
}

func newLink(t testing.TB, cfg Config) *link {
	l := &link{credentials: cfg.credentials(t)}
	coordinator, err := api.NewClient(cfg.Coordinator, api.WithSecret(cfg.Secret), api.WithDialer(l.dial))
	if err != nil {
		t.Fatal(err)
	}
	l.coordinator = coordinator
	t.Cleanup(func() {
		coordinator.Close()
		if l.store != nil {
			l.store.Close()
		}
	})
	return l
}

// dial connects to the coordinator.
func (l *link) dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil || l.via == nil {
		return conn, err
	}
	return meteredConn{conn, l.via}, nil
}

// open connects to etcd for the first node that asks.
func (l *link) open(etcd api.Etcd) (*etcdstore.Store, error) {
	l.once.Do(func() {
		endpoints := etcd.Endpoints
		if l.via != nil {
			endpoints = []string{l.via.relay(endpoints[0])}
		}
		l.store, l.err = etcdstore.Open(etcdstore.Config{Endpoints: endpoints, Prefix: etcd.Prefix, TLS: l.credentials})
	})
	return l.store, l.err
}
