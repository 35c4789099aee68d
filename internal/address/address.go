// Package address reads network addresses as people write them, and finds the
// one by which other machines can reach this one.
package address

import (
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// HostPort returns s as host:port. s is HOST, HOST:PORT or :PORT, where HOST is
// a name or an IP address. An IPv6 address needs brackets only before a port.
func HostPort(s string, defaultPort int) (string, error) {
	s = strings.TrimSpace(s)
	host, port, err := net.SplitHostPort(s)
	if err != nil {
		host, port = unbracket(s), strconv.Itoa(defaultPort)
	}
	if ip, err := netip.ParseAddr(host); err == nil && !strings.ContainsFunc(ip.Zone(), notInName) {
		host = ip.String()
	} else if s == "" || strings.ContainsFunc(host, notInName) {
		return "", fmt.Errorf("%q is not an address: write HOST, HOST:PORT or [IPv6]:PORT", s)
	}
	n, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return "", fmt.Errorf("the port of %q must be a number from 0 to %d", s, math.MaxUint16)
	}
	return net.JoinHostPort(host, strconv.FormatUint(n, 10)), nil
}

// IsLoopback reports whether host is "localhost" or a loopback IP address. It
// asks no resolver: Debian maps a machine's own name to 127.0.1.1, although
// other machines reach it by that name.
func IsLoopback(host string) bool {
	if strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(unbracket(host))
	return err == nil && ip.IsLoopback()
}

func unbracket(host string) string {
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		return host[1 : len(host)-1]
	}
	return host
}

func notInName(r rune) bool {
	letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
	digit := '0' <= r && r <= '9'
	return !letter && !digit && r != '-' && r != '.' && r != '_'
}

// Port returns the port of something that HostPort has returned.
func Port(hostport string) int {
	_, text, _ := net.SplitHostPort(hostport)
	port, _ := strconv.Atoi(text)
	return port
}

// SocketPath returns the path in s, if s names a Unix socket: by a path that has a slash, with or without unix://.
func SocketPath(s string) (path string, ok bool) {
	path = strings.TrimPrefix(s, "unix://")
	return path, strings.ContainsAny(path, `/\`) && !strings.Contains(path, "://")
}
