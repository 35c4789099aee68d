package cmdline

import (
	"context"
	"net"
	"time"
)

// hostsUnderTorchrun reports whether torchrun would host on this line whatever the
// endpoint's address is. Its static backend, the default, does so in node rank 0.
// Launchers that share an endpoint and number themselves are left out, since all would try.
func (f *Flags) hostsUnderTorchrun(lone bool) bool {
	return f.backend == "static" && f.nodeRank == 0 && (f.given("node-rank") || lone || f.endpoint == "")
}

// forwardsHere reports whether a connection to endpoint arrives at a port of this
// machine, as through a Kubernetes Service or a published port. Only trying tells
// that from an endpoint on another machine, whose launcher is the one to host.
func forwardsHere(ctx context.Context, endpoint, port string) bool {
	const proxyDelay = 200 * time.Millisecond // a proxy accepts first, and connects after
	listener, err := net.Listen("tcp", ":"+port)
	if err != nil {
		return false
	}
	defer listener.Close()
	sent, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", endpoint)
	if err != nil {
		return false
	}
	defer sent.Close()
	defer time.AfterFunc(proxyDelay, func() { listener.Close() }).Stop()
	arrived, err := listener.Accept()
	if err != nil {
		return false
	}
	arrived.Close()
	return true
}
