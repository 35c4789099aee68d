package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

// peer is where one coordinator's embedded etcd member is.
type peer struct {
	host                 string
	clientPort, peerPort int
}

func (s *settings) peerAt(host string, apiPort int) peer {
	return peer{host: host, clientPort: cmp.Or(s.EtcdClientPort, apiPort+1), peerPort: cmp.Or(s.EtcdPeerPort, apiPort+2)}
}

// checkPeers finds this coordinator among its peers.
func (s *settings) checkPeers() error {
	if len(s.Peers) == 0 {
		return nil
	}
	var named, local []peer
	for _, addr := range s.Peers {
		if _, rest, isURL := strings.Cut(addr, "://"); isURL {
			addr = strings.TrimSuffix(rest, "/")
		}
		hostport, err := address.HostPort(strings.TrimSpace(addr), api.DefaultCoordinatorPort)
		if err != nil {
			return fmt.Errorf("--peers: %w", err)
		}
		host, _, _ := net.SplitHostPort(hostport)
		p := s.peerAt(host, address.Port(hostport))
		if slices.Contains(s.peers, p) {
			return fmt.Errorf("--peers has %s twice", hostport)
		}
		s.peers = append(s.peers, p)
		switch {
		case address.Port(hostport) != address.Port(s.Listen):
		case host == s.host || host == s.Advertise:
			named = append(named, p)
		case address.IsLocal(context.Background(), host):
			local = append(local, p)
		}
	}
	if len(named) == 0 {
		named = local
	}
	if len(named) != 1 {
		return fmt.Errorf("--peers must include this coordinator, which listens at %s, exactly once; "+
			"where the machine does not know itself by that name, repeat it in --advertise", s.Listen)
	}
	s.self = named[0]
	return nil
}

func (s *settings) embedded() embedetcd.Config {
	cfg := embedetcd.Config{
		Dir: s.DataDir, Host: s.host, ClientPort: s.self.clientPort, Ports: s.ports,
		Secret: s.secret, Ephemeral: s.Ephemeral, QuotaBytes: s.QuotaBytes, Logger: s.Logger,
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
		return s.endpoint("127.0.0.1", s.self.clientPort)
	}
	return s.endpoint(s.host, s.self.clientPort)
}

func (s *settings) listensEverywhere() bool {
	return s.host == "" || net.ParseIP(s.host).IsUnspecified()
}

// endpoints tells a client, which reached this coordinator at host, where etcd is.
func (s *settings) endpoints(host string) []string {
	switch {
	case len(s.Etcd) > 0:
		return s.Etcd
	case len(s.peers) == 0:
		return []string{s.endpoint(host, s.self.clientPort)}
	}
	endpoints := make([]string, len(s.peers))
	for i, p := range s.peers {
		endpoints[i] = s.endpoint(p.host, p.clientPort)
	}
	return endpoints
}

func (s *settings) endpoint(host string, port int) string {
	if s.secret == nil {
		return "http://" + hostPort(host, port)
	}
	return "https://" + hostPort(host, port)
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// Backup copies the store of the running coordinator that cfg describes to a file.
func Backup(ctx context.Context, cfg Config, file string) error {
	s, err := cfg.checkEmbedded()
	if err != nil {
		return err
	}
	return embedetcd.Backup(ctx, s.ownEndpoint(), s.secret, file)
}

// Restore fills the empty DataDir of the coordinator that cfg describes from a backup.
func Restore(cfg Config, file string) error {
	s, err := cfg.checkEmbedded()
	if err != nil {
		return err
	}
	return embedetcd.Restore(file, s.embedded())
}

func (c Config) checkEmbedded() (*settings, error) {
	if len(c.Etcd) > 0 {
		return nil, errors.New("an existing etcd is backed up and restored with its own tools")
	}
	return c.check()
}
