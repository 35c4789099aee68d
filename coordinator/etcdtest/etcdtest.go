// Package etcdtest gives a test an etcd of its own.
package etcdtest

import (
	"net"
	"strconv"
	"testing"

	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
)

// Start runs an empty etcd on loopback, with no TLS, until the test ends. It
// returns the host:port that clients connect to.
func Start(t testing.TB) (endpoint string) {
	t.Helper()
	const host = "127.0.0.1"
	server, err := embedetcd.Start(t.Context(), embedetcd.Config{Host: host, Ephemeral: true})
	if err != nil {
		t.Fatalf("start etcd: %v", err)
	}
	t.Cleanup(server.Close)
	return net.JoinHostPort(host, strconv.Itoa(server.ClientPort()))
}
