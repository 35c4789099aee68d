package address

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// lookupTimeout bounds resolving a name where the caller gives no context.
const lookupTimeout = 10 * time.Second

// assigned is an address of one of this machine's interfaces.
type assigned struct {
	ip    netip.Addr
	iface string
}

// IsLocal reports whether host is this machine's name or one of its addresses,
// or resolves to one.
func IsLocal(ctx context.Context, host string) bool {
	return IsOwnName(host) || ResolvesHere(ctx, host)
}

// IsOwnName reports whether host is this machine's name, which need not resolve.
func IsOwnName(host string) bool {
	name, err := os.Hostname()
	return err == nil && namesMachine(host, name)
}

// ResolvesHere reports whether a connection to host would stay on this machine.
func ResolvesHere(ctx context.Context, host string) bool {
	if IsLoopback(host) {
		return true
	}
	// Whatever cannot be resolved or listed is not known to be local.
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", unbracket(host))
	own, _ := assignedAddresses()
	return slices.ContainsFunc(ips, func(ip netip.Addr) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || interfaceOf(own, ip) != ""
	})
}

// namesMachine reports whether host is hostname, or its first label. A longer
// host is left to the resolver, since it may be a namesake in another domain.
func namesMachine(host, hostname string) bool {
	host = strings.TrimSuffix(host, ".")
	short, _, _ := strings.Cut(hostname, ".")
	return strings.EqualFold(host, hostname) || strings.EqualFold(host, short)
}

// Outward returns this machine's best address beyond loopback: that of its
// default route, or else of its first interface. It sends nothing.
func Outward() (netip.Addr, error) {
	// No network has these documentation addresses, so the default route serves them.
	for _, nowhere := range []string{"203.0.113.1", "2001:db8::1"} {
		if ip, err := source(nowhere); err == nil && ip.IsGlobalUnicast() {
			return ip, nil
		}
	}
	own, err := assignedAddresses()
	if err != nil {
		return netip.Addr{}, err
	}
	if a, ok := best(own, func(a assigned) bool { return a.ip.IsGlobalUnicast() }); ok {
		return a.ip, nil
	}
	return netip.Addr{}, errors.New("this machine has no address beyond loopback: bring up a network interface")
}

// source returns the address that packets to host would leave from. Connecting
// a UDP socket consults the routing table and sends nothing.
func source(host string) (netip.Addr, error) {
	conn, err := net.DialTimeout("udp", net.JoinHostPort(host, "9"), lookupTimeout)
	if err != nil {
		return netip.Addr{}, err
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), nil
}

// assignedAddresses lists the addresses of the interfaces that are up.
func assignedAddresses() ([]assigned, error) {
	ifaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("cannot list the network interfaces: %w", err)
	}
	var own []assigned
	for _, iface := range ifaces {
		if iface.Flags&net.FlagUp == 0 {
			continue
		}
		addrs, _ := iface.Addrs() // a container's interface may just have gone
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				own = append(own, assigned{prefix.Addr().Unmap(), iface.Name})
			}
		}
	}
	return own, nil
}

func interfaceOf(own []assigned, ip netip.Addr) string {
	ip = ip.Unmap().WithZone("")
	a, _ := best(own, func(a assigned) bool { return a.ip == ip })
	return a.iface
}

// best returns the most widely reachable address that matches, and among
// equals the first.
func best(own []assigned, match func(assigned) bool) (assigned, bool) {
	matches := slices.DeleteFunc(slices.Clone(own), func(a assigned) bool { return !match(a) })
	if len(matches) == 0 {
		return assigned{}, false
	}
	return slices.MinFunc(matches, func(a, b assigned) int {
		return cmp.Or(cmp.Compare(narrowness(a.ip), narrowness(b.ip)), cmp.Compare(a.ip.BitLen(), b.ip.BitLen()))
	}), true
}

func narrowness(ip netip.Addr) int {
	switch {
	case ip.IsGlobalUnicast():
		return 0
	case ip.IsLoopback():
		return 1
	default:
		return 2
	}
}
