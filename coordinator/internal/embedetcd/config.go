package embedetcd

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/internal/trust"
)

const (
	// defaultQuota is not quite etcd's own, with which it would map 10 GiB of
	// address space rather than what the quota needs.
	defaultQuota = 2_000_000_000
	// loneURL stands in the records of a member that has no peers. Nothing listens there.
	loneURL = "http://127.0.0.1:0"
)

// etcd preallocates two log segments of 64 MB, which a launcher would pay for
// at every start. The size is one variable for the whole process, so it can be
// set only before any server runs.
func init() { wal.SegmentSizeBytes = 4 << 20 }

// Config describes one member.
type Config struct {
	// Dir holds the member's data. If it is "" and Ephemeral is set, a
	// temporary folder is used, which Close removes.
	Dir string
	// Host is where to listen: "" or an unspecified address is every interface.
	Host string
	// ClientPort is the port for clients: 0 is a free one inside Ports.
	ClientPort int
	// PeerPort is the port for other members: 0 is that of Self.
	PeerPort int
	// Ports bounds the ports that are chosen freely.
	Ports ports.Range
	// Self is this member's entry in Peers.
	Self string
	// Peers is the peer host:port of every member, spelt alike on all of them.
	// With none the member is alone, and opens no peer port.
	Peers []string
	// Secret gives mutual TLS on both ports. Without it only loopback is allowed.
	Secret *trust.Secret
	// Ephemeral says that the data need not survive a crash.
	Ephemeral bool
	// QuotaBytes limits the size of the database: 0 is 2 GB.
	QuotaBytes int64
	// Logger takes the member's log. Nil discards it.
	Logger *slog.Logger
}

// normalize returns c with its defaults filled in and its peers sorted.
func (c Config) normalize() (Config, error) {
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.QuotaBytes = cmp.Or(c.QuotaBytes, defaultQuota); c.QuotaBytes < 0 {
		return c, fmt.Errorf("etcd's quota of %d bytes is negative", c.QuotaBytes)
	}
	if c.lone() {
		return c, nil
	}
	var err error
	c.Peers = slices.Clone(c.Peers)
	for i, peer := range c.Peers {
		if c.Peers[i], err = c.peerAddress(peer); err != nil {
			return c, err
		}
		if slices.Contains(c.Peers[:i], c.Peers[i]) {
			return c, fmt.Errorf("the peer %s is listed twice", peer)
		}
	}
	slices.Sort(c.Peers)
	self, err := c.peerAddress(c.Self)
	if err != nil || !slices.Contains(c.Peers, self) {
		return c, fmt.Errorf("this member, %q, is not among its peers %s: list every member", c.Self, strings.Join(c.Peers, ", "))
	}
	c.Self = self
	if c.PeerPort == 0 {
		_, port, _ := net.SplitHostPort(self)
		c.PeerPort, err = strconv.Atoi(port)
	}
	return c, err
}

func (c Config) peerAddress(peer string) (string, error) {
	hostport, err := address.HostPort(peer, 0)
	if err != nil {
		return "", fmt.Errorf("etcd peer: %w", err)
	}
	if strings.HasPrefix(hostport, ":") || strings.HasSuffix(hostport, ":0") {
		return "", fmt.Errorf("the etcd peer %q needs both a host and a port", peer)
	}
	return hostport, trust.RequireLoopback(c.Secret, "etcd's peer traffic", hostport)
}

func (c Config) lone() bool { return len(c.Peers) == 0 }

func (c Config) url(hostport string) *url.URL {
	if c.Secret == nil {
		return &url.URL{Scheme: "http", Host: hostport}
	}
	return &url.URL{Scheme: "https", Host: hostport}
}

// identity returns this member's name and peer URL in etcd's records.
func (c Config) identity() (name, peerURL string) {
	if c.lone() {
		return "lone", loneURL
	}
	return c.Self, c.url(c.Self).String()
}

// initialCluster spells the given peers as etcd wants them.
func (c Config) initialCluster(peers []string) string {
	if c.lone() {
		name, peerURL := c.identity()
		return name + "=" + peerURL
	}
	entries := make([]string, len(peers))
	for i, peer := range peers {
		entries[i] = peer + "=" + c.url(peer).String()
	}
	return strings.Join(entries, ",")
}

// embedConfig returns the settings of an etcd that listens on nothing. Server
// opens the ports itself, so that the client port speaks only gRPC, with keys
// that stay in memory, and the peer port answers before etcd has started.
func (c Config) embedConfig(clientPort int) (*embed.Config, error) {
	name, self := c.identity()
	peerURL, err := url.Parse(self)
	if err != nil {
		return nil, err
	}
	ec := embed.NewConfig()
	ec.Name, ec.Dir = name, c.Dir
	ec.ListenClientUrls, ec.ListenPeerUrls = nil, nil
	ec.AdvertisePeerUrls = []url.URL{*peerURL}
	ec.AdvertiseClientUrls = []url.URL{*c.url(net.JoinHostPort(peerURL.Hostname(), strconv.Itoa(clientPort)))}
	ec.InitialCluster = c.initialCluster(c.Peers)
	ec.EnableGRPCGateway = false
	ec.QuotaBackendBytes = c.QuotaBytes
	ec.UnsafeNoFsync = c.Ephemeral
	// The shortest lease is 1.5 election timeouts, rounded up: 2 s.
	ec.TickMs, ec.ElectionMs = 100, 1000
	// etcd's check refuses any change for 5 s after a connection is made. It
	// protects the quorum, and so does admit: it removes only the dead, and
	// adds only learners, which have no vote.
	ec.StrictReconfigCheck = false
	ec.MaxLearners = max(1, len(c.Peers))
	return ec, nil
}
