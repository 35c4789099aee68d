package gossip

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"

	"github.com/rankcoord/rankcoord/internal/ports"
)

// maxName keeps every message within one unfragmented datagram.
const maxName = 300

// Config describes an endpoint.
type Config struct {
	// Name is unique among the endpoints, and at most 300 bytes long.
	Name string
	// Bind is where to listen. An unspecified address means all of them, IPv4
	// and IPv6, and port 0 means a free port among Ports.
	Bind  netip.AddrPort
	Ports ports.Range
	// Advertise is where the others reach this endpoint. It defaults to Bind's
	// address, if that is a specific one.
	Advertise netip.Addr
	// Key encrypts and authenticates all traffic. It may be nil only when Bind
	// is a loopback address.
	Key []byte
	// Coordinator gives the endpoint the buffers that a Pinger needs.
	Coordinator bool
	// Hosted marks a coordinator whose store ends with its process. Its pings
	// say so: see [Endpoint.Leader].
	Hosted bool
	// Report, if set, returns what to tell a peer that asks about the job with a uid.
	Report func(job string) Report
	// Logger may be nil, for no log.
	Logger *slog.Logger
}

// complete checks c and returns it with the defaults filled in.
func (c Config) complete() (Config, error) {
	bind := c.Bind.Addr().Unmap()
	if !bind.IsValid() {
		bind = netip.IPv4Unspecified()
	}
	c.Bind = netip.AddrPortFrom(bind, c.Bind.Port())
	if c.Advertise = c.Advertise.Unmap(); !c.Advertise.IsValid() {
		c.Advertise = bind
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}

	switch {
	case c.Name == "":
		return c, errors.New("gossip needs a name")
	case len(c.Name) > maxName:
		return c, fmt.Errorf("the name for gossip has %d bytes: shorten it to at most %d", len(c.Name), maxName)
	case len(c.Key) == 0 && !bind.IsLoopback():
		return c, fmt.Errorf("gossip on %s would be open beyond loopback: give a secret, or listen on loopback", c.Bind)
	case c.Advertise.IsUnspecified() || c.Advertise.Zone() != "":
		return c, fmt.Errorf("gossip cannot advertise %s: give an address at which other machines reach this one", c.Advertise)
	}
	return c, nil
}
