package embedetcd

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3compactor"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"

	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/internal/trust"
)

const (
	// defaultQuota is not quite etcd's own, with which it would map 10 GiB of
	// address space rather than what the quota needs.
	defaultQuota = 2_000_000_000
	// segmentSize is that of each file of Raft's log.
	segmentSize = 4 << 20
	// loneURL stands in the records of a member that has no peers. Nothing listens there.
	loneURL = "http://127.0.0.1:0"
)

// useSmallSegments keeps etcd from reserving two log files of 64 MB at every
// start. The size is one variable for the whole process, so it is set once,
// and only by a program that does run a member.
var useSmallSegments = sync.OnceFunc(func() { wal.SegmentSizeBytes = segmentSize })

// Config describes one member.
type Config struct {
	// Dir holds the member's data. A lone Ephemeral member needs none, and
	// then keeps its data in memory.
	Dir string
	// Host is where to listen: "" or an unspecified address is every interface.
	Host string
	// ClientPort is the port for clients: 0 is a free one inside Ports.
	ClientPort int
	// Clients, if set, is used in place of that port.
	Clients net.Listener
	// PeerPort is the port for other members: 0 is that of Self.
	PeerPort int
	// Ports bounds the ports that are chosen freely.
	Ports ports.Range
	// Self is this member's entry in Peers.
	Self string
	// Peers is the peer host:port of every member, spelt alike on all of them.
	// With none the member is alone, and opens no peer port.
	Peers []string
	// Name, if set, makes a member in memory part of a Group. Without Join the member founds the group.
	// Join is the peer host:port of the group's leader, and Advertise the host at which that can reach this member.
	Name, Join, Advertise string
	// Secret gives mutual TLS on both ports. Without it only loopback is allowed.
	Secret *trust.Secret
	// Ephemeral says that the data need not survive a crash.
	Ephemeral bool
	// QuotaBytes limits the size of the database: 0 is 2 GB.
	QuotaBytes int64
	// Logger takes the member's log. Nil discards it.
	Logger *slog.Logger

	inMemory bool
}

// normalize returns c with its defaults filled in and its peers sorted.
func (c Config) normalize() (Config, error) {
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.QuotaBytes = cmp.Or(c.QuotaBytes, defaultQuota); c.QuotaBytes < 0 {
		return c, fmt.Errorf("etcd's quota of %d bytes is negative", c.QuotaBytes)
	}
	if c.inMemory = c.Dir == "" && c.Ephemeral && c.lone(); c.Dir == "" && !c.inMemory {
		return c, errors.New("etcd needs a folder for its data: give --data-dir")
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
		c.PeerPort = address.Port(self)
	}
	return c, nil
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
	if c.Self == "" || c.lone() && c.Name == "" {
		return cmp.Or(c.Name, "lone"), loneURL
	}
	return cmp.Or(c.Name, c.Self), c.url(c.Self).String()
}

// initialCluster spells the given peers as etcd wants them.
func (c Config) initialCluster(peers []string) string {
	name, peerURL := c.identity()
	if len(peers) == 0 {
		return name + "=" + peerURL
	}
	entries := make([]string, len(peers))
	for i, peer := range peers {
		if entries[i] = peer + "=" + c.url(peer).String(); peer == c.Self {
			entries[i] = name + "=" + peerURL
		}
	}
	return strings.Join(entries, ",")
}

// serverConfig returns the settings of etcd's core, which listens on nothing.
// Server opens the ports itself, so that the client port speaks only gRPC, with
// keys that stay in memory, and the peer port answers before etcd has started.
func (c Config) serverConfig(from origin, clientPort int, logger *zap.Logger) (config.ServerConfig, error) {
	peers := c.Peers
	if from.members != nil {
		peers = from.members
	}
	members, err := types.NewURLsMap(c.initialCluster(peers))
	name, _ := c.identity()
	if len(members[name]) == 0 {
		return config.ServerConfig{}, cmp.Or(err, fmt.Errorf("%s is not among the members %s", name, peers))
	}
	return config.ServerConfig{
		Name:                name,
		DataDir:             c.Dir,
		PeerURLs:            members[name],
		ClientURLs:          types.URLs{*c.url(net.JoinHostPort(members[name][0].Hostname(), strconv.Itoa(clientPort)))},
		InitialPeerURLsMap:  members,
		InitialClusterToken: from.token,
		NewCluster:          from.members == nil,
		QuotaBackendBytes:   c.QuotaBytes,
		UnsafeNoFsync:       c.Ephemeral,
		Logger:              logger,

		AutoCompactionMode: v3compactor.ModePeriodic, AutoCompactionRetention: keepHistory,
		// The shortest lease is 1.5 election timeouts, rounded up: 2 s.
		TickMs: 100, ElectionTicks: 10,
		// etcd's strict check refuses any change for 5 s after a connection is made.
		// It protects the quorum, and so does admit: it removes only the dead, and
		// adds only learners, which have no vote.
		StrictReconfigCheck: false, MaxLearners: max(GroupSize-1, len(c.Peers)),

		// The rest are the defaults of etcd's own program.
		PreVote: true, InitialElectionTickAdvance: true,
		MaxSnapFiles: 5, MaxWALFiles: 5, BackendFreelistType: bbolt.FreelistMapType,
		MaxTxnOps: 128, MaxRequestBytes: 3 << 19, MaxConcurrentStreams: math.MaxUint32,
		WarningApplyDuration: 100 * time.Millisecond, WarningUnaryRequestDuration: 300 * time.Millisecond,
		AuthToken: "simple", BcryptCost: 10, DowngradeCheckTime: 5 * time.Second,
		ServerFeatureGate: features.NewDefaultServerFeatureGate(name, logger),
	}, nil
}
