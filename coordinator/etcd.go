package coordinator

import (
	"net"
	"net/url"
	"strconv"

	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

func (s *settings) embedded() embedetcd.Config {
	cfg := embedetcd.Config{
		Dir: s.DataDir, Host: s.host, ClientPort: s.self.clientPort, Clients: s.etcdListener, Ports: s.ports,
		Secret: s.secret, Ephemeral: s.Ephemeral, QuotaBytes: s.QuotaBytes, Logger: s.Logger,
		Name: s.member.name, Join: s.member.join, Advertise: s.Advertise,
	}
	for _, p := range s.peers {
		cfg.Peers, cfg.Self = append(cfg.Peers, hostPort(p.host, p.peerPort)), hostPort(s.self.host, s.self.peerPort)
	}
	return cfg
}

// storeConfig says how this coordinator reaches etcd. With peers it uses its own
// member alone, so that one cut off from the others gives up leading and serving.
func (s *settings) storeConfig() etcdstore.Config {
	if len(s.Etcd) > 0 {
		return etcdstore.Config{Endpoints: s.Etcd, Prefix: s.EtcdPrefix, TLS: s.etcdTLS, User: s.EtcdAccess.User, Password: s.EtcdAccess.Password}
	}
	return etcdstore.Config{Endpoints: []string{s.ownEndpoint()}, Prefix: s.EtcdPrefix, TLS: s.secret.EtcdClientTLS()}
}

func (s *settings) ownEndpoint() string {
	if s.listensEverywhere() {
		return s.etcdURL("127.0.0.1", s.self.clientPort)
	}
	return s.etcdURL(s.host, s.self.clientPort)
}

func (s *settings) listensEverywhere() bool {
	return s.host == "" || net.ParseIP(s.host).IsUnspecified()
}

// endpoints tells a client, which reached this coordinator at a host:port, where etcd is.
func (s *settings) endpoints(reachedAt string) []string {
	host := (&url.URL{Host: reachedAt}).Hostname()
	switch {
	case len(s.Etcd) > 0:
		return s.Etcd
	case s.etcdListener != nil && address.Port(reachedAt) != 0:
		return []string{s.etcdURL(host, address.Port(reachedAt))} // a forwarded port may have another number here
	case len(s.peers) == 0:
		return []string{s.etcdURL(host, s.self.clientPort)}
	}
	endpoints := make([]string, len(s.peers))
	for i, p := range s.peers {
		endpoints[i] = s.etcdURL(p.host, p.clientPort)
	}
	return endpoints
}

func (s *settings) etcdURL(host string, port int) string {
	if s.secret == nil {
		return "http://" + hostPort(host, port)
	}
	return "https://" + hostPort(host, port)
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
