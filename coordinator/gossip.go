package coordinator

import (
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/gossip"
)

func (s *Server) startGossip() error {
	at := s.Addr().(*net.TCPAddr).AddrPort()
	bind := at.Addr().Unmap()
	ip, err := s.cfg.advertised(bind)
	if err != nil {
		return api.Errorf(api.CodeInvalid, "%v", err)
	}
	if s.name = netip.AddrPortFrom(ip, at.Port()).String(); ip.IsLoopback() {
		hostname, _ := os.Hostname()
		s.name = hostname + "@" + s.name
	}
	s.gossip, err = gossip.Start(gossip.Config{
		Name: gossipName(s.name), Bind: netip.AddrPortFrom(bind, uint16(s.cfg.GossipPort)), Ports: s.cfg.ports, Advertise: ip,
		Key: s.cfg.secret.GossipKey(), Coordinator: true, Hosted: s.cfg.Ephemeral, Logger: s.cfg.Logger,
	})
	if err != nil {
		return fmt.Errorf("starting gossip, which takes the third port after --listen's: %w", err)
	}
	s.closers = append(s.closers, func() { _ = s.gossip.Close() })
	return nil
}

func gossipName(coordinator string) string { return "coordinator:" + coordinator }

// advertised returns the address at which others reach a coordinator that listens on bound.
func (s *settings) advertised(bound netip.Addr) (netip.Addr, error) {
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	switch {
	case !bound.IsUnspecified():
		return bound, nil
	case len(s.peers) > 0 && (s.Advertise == "" || s.Advertise == s.self.host):
		if ip, _, err := address.Advertise("", hostPort(s.self.host, s.self.peerPort)); err == nil {
			return ip, nil
		}
	case s.Advertise != "":
		ip, _, err := address.Advertise(s.Advertise, hostPort(loopback.String(), api.DefaultCoordinatorPort))
		return ip, err
	}
	if ip, err := address.Outward(); err == nil {
		return ip, nil
	}
	return loopback, nil
}
