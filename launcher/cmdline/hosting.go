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
	// Public is set for an endpoint beyond loopback, which needs a secret.
	Public bool
	// Listen is where this launcher tries to host, or "" if it must not.
	Listen string
	// Own is set where others reach this machine by a name or a NAT that it cannot
	// use itself. It is then the address at which it reaches its own coordinator.
	Own string
}

// Hosting works out whether the launcher on a node may host.
func (r *Rendezvous) Hosting(ctx context.Context, node string) (h Hosting, err error) {
	host, port, err := net.SplitHostPort(r.Address)
	h.Public = !address.IsLoopback(host)
	switch {
	case err != nil, r.IsHost != nil && !*r.IsHost:
	case !h.Public:
		h.Listen = r.Address
	case address.IsLocal(ctx, host):
		h.Listen = ":" + port
	case r.IsHost != nil || node == host:
		h.Listen, h.Own = ":"+port, net.JoinHostPort("127.0.0.1", port)
	}
	return h, err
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
