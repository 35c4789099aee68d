package address

import (
	"net/netip"
	"slices"
	"strings"
)

// heedInterfaces returns routed, unless the user has told NCCL or Gloo to use other
// interfaces of this machine. The workers reach each other there, so their master must be there too.
func heedInterfaces(own []assigned, routed netip.Addr, getenv func(string) string) netip.Addr {
	// Gloo's list is of exact names, which NCCL writes with "=".
	for _, filter := range []string{getenv("NCCL_SOCKET_IFNAME"), "=" + getenv("GLOO_SOCKET_IFNAME")} {
		allowed := func(a assigned) bool { return a.ip.IsGlobalUnicast() && passes(filter, a.iface) }
		if allowed(assigned{routed, interfaceOf(own, routed)}) {
			return routed
		}
		if a, ok := best(own, allowed); ok {
			return a.ip
		}
	}
	return routed
}

// passes applies NCCL's filter: a list of prefixes, or of exact names after "=", which a leading "^" excludes.
func passes(filter, iface string) bool {
	filter, excludes := strings.CutPrefix(strings.TrimSpace(filter), "^")
	filter, exact := strings.CutPrefix(filter, "=")
	listed := slices.ContainsFunc(strings.Split(filter, ","), func(name string) bool {
		name, _, _ = strings.Cut(strings.TrimSpace(name), ":") // a port may follow
		return name != "" && (iface == name || !exact && strings.HasPrefix(iface, name))
	})
	return listed != excludes
}
