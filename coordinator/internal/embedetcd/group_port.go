package embedetcd

import (
	"context"
	"fmt"
	"net/http"

	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
)

// The routes that a Group adds to the peer port.
const (
	enterPath  = "/rankcoord/enter"
	readyPath  = "/rankcoord/ready"
	resignPath = "/rankcoord/resign"
)

// openPort opens the peer port, unless it is open.
func (g *Group) openPort() (_ *peerPort, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.port != nil {
		return g.port, nil
	}
	s := g.server
	cfg := s.cfg
	if cfg.Secret != nil {
		cfg.Host = "" // the member's address may change
	}
	if g.port, err = openPeerPort(cfg, g.tls, false); err != nil {
		return nil, fmt.Errorf("cannot open etcd's peer port: %w", err)
	}
	port := g.port
	s.tasks.Go(func() { s.fail(port.serve()) })
	if g.etcd != nil {
		g.serve(port)
	}
	return port, nil
}

func (g *Group) openedPort() *peerPort {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.port
}

// serve puts the launched etcd behind the peer port.
func (g *Group) serve(port *peerPort) {
	handle(port, enterPath, g.enter)
	handle(port, resignPath, func(ctx context.Context, m Member) (any, error) { return nil, g.Remove(ctx, m) })
	handle(port, readyPath, func(context.Context, Member) (bool, error) { return g.ready(), nil })
	port.mux.Handle(rafthttp.RaftSnapshotPrefix, lendFolder(g.life, g.etcd, http.HandlerFunc(port.serveRaft)))
	port.announce("", g.etcd)
	g.server.tasks.Go(g.watch)
}

func (g *Group) call(ctx context.Context, peer, path string, m Member, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout+changeTimeout)
	defer cancel()
	return g.openedPort().post(ctx, peer, path, m, answer)
}
