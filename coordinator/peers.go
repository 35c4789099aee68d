package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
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
