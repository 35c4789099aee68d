package cmdline

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/internal/address"
)

// Hosting is one launcher's part in hosting the coordinator of a Hosted job.
type Hosting struct {
	// Listen is where this launcher tries to host, or "" if it must not.
	Listen string
	// Own is set where others reach this machine by a name or a NAT that it cannot
	// use itself. It is then the address at which it reaches its own coordinator.
	Own string
}

// Public reports whether the endpoint is beyond loopback, and so needs a secret.
func (r *Rendezvous) Public() bool {
	host, _, _ := net.SplitHostPort(r.Address)
	return !address.IsLoopback(host)
}

// ExpectsOthers reports whether this is node rank 0 of several. It may well call
// itself localhost, while the others come from other machines.
func (l *Launch) ExpectsOthers() bool {
	_, most := l.Job.Size()
	return most > 1 && l.NodeRank != nil && *l.NodeRank == 0
}

// Hosting works out whether the launcher on a node may host. The answer can
// change, since a name may enter DNS only after its machine has started.
func (l *Launch) Hosting(ctx context.Context, node string, haveSecret bool) (h Hosting) {
	host, port, _ := net.SplitHostPort(l.Address)
	_, most := l.Job.Size()
	switch {
	case l.IsHost != nil && !*l.IsHost:
	case !l.Public() && (most == 1 || !haveSecret):
		h.Listen = l.Address
	case address.ResolvesHere(ctx, host):
		h.Listen = ":" + port
	case l.IsHost != nil || node == host || address.IsOwnName(host) || l.mayBeForwarded && forwardsHere(ctx, l.Address, port):
		h.Listen, h.Own = ":"+port, net.JoinHostPort("127.0.0.1", port)
	}
	return h
}

// ResolveLocalAddr turns torchrun's --local-addr into an IP address. It returns ""
// for a name that only this machine maps to loopback, which leaves the choice to the route.
func ResolveLocalAddr(ctx context.Context, host string) (string, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", strings.Trim(host, "[]"))
	if err != nil {
		return "", fmt.Errorf("--local-addr: %w; give an IP address", err)
	}
	for i := range ips {
		ips[i] = ips[i].Unmap()
	}
	ips = slices.DeleteFunc(ips, func(ip netip.Addr) bool { return ip.IsLoopback() && !address.IsLoopback(host) })
	if len(ips) == 0 {
		return "", nil
	}
	return slices.MinFunc(ips, netip.Addr.Compare).String(), nil // IPv4 first
}
