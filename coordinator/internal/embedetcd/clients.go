package embedetcd

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"golang.org/x/net/netutil"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/rankcoord/rankcoord/internal/ports"
)

// The limits of both ports.
const (
	maxClients       = 1 << 17 // twice the nodes of the largest job
	maxPeerConns     = 1024
	maxHeaderBytes   = 32 << 10
	handshakeTimeout = 10 * time.Second
)

func listenForClients(cfg Config) (net.Listener, error) {
	if cfg.Clients != nil {
		return cfg.Clients, nil
	}
	if cfg.ClientPort == 0 {
		return ports.Listen(cfg.Host, cfg.Ports)
	}
	return net.Listen("tcp", net.JoinHostPort(cfg.Host, strconv.Itoa(cfg.ClientPort)))
}

// serveClients serves gRPC and nothing else. No browser can speak that without
// TLS, so web pages cannot reach the port even where it has no secret.
func (s *Server) serveClients(life context.Context) {
	s.grpc = v3rpc.Server(s.etcd, s.cfg.Secret.EtcdServerTLS(), nil,
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: 20 * time.Second}),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.StaticStreamWindowSize(1<<20), grpc.StaticConnWindowSize(1<<20), // to size them, gRPC would ping after every request
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.WaitForHandlers(true), // none may outlive the database
	)
	l := severingListener{netutil.LimitListener(s.clients, maxClients), life}
	s.tasks.Go(func() {
		if err := s.grpc.Serve(l); err != nil {
			s.fail(fmt.Errorf("etcd's client port failed: %w", err))
		}
	})
}

// severingListener closes its connections when life ends. gRPC's Stop would
// wait for those that have not finished their handshake.
type severingListener struct {
	net.Listener
	life context.Context
}

func (l severingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &severedConn{conn, context.AfterFunc(l.life, func() { conn.Close() })}, nil
}

type severedConn struct {
	net.Conn
	forget func() bool
}

func (c *severedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
