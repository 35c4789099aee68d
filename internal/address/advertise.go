package address

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
)

// Advertise returns the address that this machine should give to others, and
// the interface that has it ("" if none does, as behind NAT).
//
// spec is an IP address, an interface's name or a CIDR block. If it is "", the
// address is the source of the route to peer, a host:port, unless
// NCCL_SOCKET_IFNAME or GLOO_SOCKET_IFNAME rules that out. The result is never
// loopback when peer is another machine.
func Advertise(spec, peer string) (ip netip.Addr, iface string, err error) {
	host, _, err := net.SplitHostPort(peer)
	if err != nil {
		host = unbracket(peer)
	}
	own, err := assignedAddresses()
	if err != nil {
		return netip.Addr{}, "", err
	}
	if spec = strings.TrimSpace(spec); spec == "" {
		if ip, err = toward(host); err == nil && !ip.IsLoopback() {
			ip = heedInterfaces(own, ip, os.Getenv)
		}
		return ip, interfaceOf(own, ip), err
	}
	chosen, err := choose(own, spec)
	if err != nil {
		return netip.Addr{}, "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	if chosen.ip.IsLoopback() && host != "" && !IsLocal(ctx, host) {
		return netip.Addr{}, "", fmt.Errorf("cannot advertise the loopback address %s to %s, which is another machine: "+
			"give --advertise an address that it can reach", chosen.ip, peer)
	}
	return chosen.ip, chosen.iface, nil
}

// ViaLoopback reports whether this machine reaches peer, a host:port, by loopback.
// The route to it then says nothing of how other machines reach this one.
func ViaLoopback(peer string) bool {
	host, _, _ := net.SplitHostPort(peer)
	ip, err := source(host)
	return err == nil && ip.IsLoopback()
}

// toward returns the address to advertise to host when the user chose none.
func toward(host string) (netip.Addr, error) {
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	if IsLoopback(host) {
		if ip, err := netip.ParseAddr(host); err == nil && ip.Unmap().Is6() {
			return netip.IPv6Loopback(), nil
		}
		return loopback, nil
	}
	if host != "" {
		ip, err := source(host)
		if err != nil {
			return netip.Addr{}, fmt.Errorf("cannot find this machine's route to %s (%w): check the address, or give --advertise", host, err)
		}
		if !ip.IsLoopback() {
			return ip, nil
		}
	}
	// The peer is this machine, under a name that other machines use too.
	if ip, err := Outward(); err == nil {
		return ip, nil
	}
	return loopback, nil
}

// choose returns the address that spec selects among this machine's own.
func choose(own []assigned, spec string) (assigned, error) {
	if ip, err := netip.ParseAddr(unbracket(spec)); err == nil {
		if ip = ip.Unmap(); ip.IsUnspecified() || ip.IsMulticast() {
			return assigned{}, fmt.Errorf("cannot advertise %s, which is no one machine's address: this machine has %s", ip, describe(own))
		}
		return assigned{ip, interfaceOf(own, ip)}, nil
	}
	// An IPv6 link-local address means nothing to a peer without the peer's own zone.
	match := func(a assigned) bool { return a.iface == spec && (a.ip.Is4() || !a.ip.IsLinkLocalUnicast()) }
	if block, err := netip.ParsePrefix(spec); err == nil {
		match = func(a assigned) bool { return block.Contains(a.ip) }
	}
	a, ok := best(own, match)
	if !ok {
		return assigned{}, fmt.Errorf("cannot advertise %q: give an IP address, an interface or a CIDR block that matches one of %s", spec, describe(own))
	}
	return a, nil
}

func describe(own []assigned) string {
	texts := make([]string, len(own))
	for i, a := range own {
		texts[i] = fmt.Sprintf("%s (%s)", a.ip, a.iface)
	}
	return strings.Join(texts, ", ")
}
