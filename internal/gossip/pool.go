package gossip

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// While a pool lacks someone, a node calls on a peer after pauses that grow from firstJoin to lastJoin.
const (
	firstJoin = 20 * time.Millisecond
	lastJoin  = 20 * time.Second
)

// A Peer is another node of a pool.
type Peer struct {
	Target
	// Finished is whether its workers have all exited 0.
	Finished bool `json:"finished,omitempty"`
}

// PoolConfig describes a node's place in a pool.
type PoolConfig struct {
	// Label is the same for the pool's nodes, and for no others.
	Label    string
	Size     int
	NodeRank int
	// Seed is the address of one peer, and Known holds any others, by node rank.
	Seed  netip.AddrPort
	Known map[int]Peer
}

// A Pool is a node's part in one memberlist. memberlist forgets a node soon
// after it has stopped answering. A Pool does not, since those are the very
// nodes to ping, and to join again when a partition is over.
type Pool struct {
	cfg     PoolConfig
	name    string
	joined  int64
	list    *memberlist.Memberlist
	changed chan struct{}
	left    chan struct{} // a peer has

	mu       sync.Mutex
	peers    map[int]Peer
	alive    map[int]int64 // those that memberlist believes alive, and when they joined
	finished bool
}

// Join enters a pool until ctx ends. It returns at once, and finds the peers in the background.
func (e *Endpoint) Join(ctx context.Context, cfg PoolConfig) (*Pool, error) {
	p := &Pool{
		cfg: cfg, name: e.cfg.Name, joined: time.Now().UnixNano(), changed: make(chan struct{}, 1), left: make(chan struct{}, 1),
		peers: map[int]Peer{}, alive: map[int]int64{},
	}
	maps.Copy(p.peers, cfg.Known)
	ctx, cancel := context.WithCancel(ctx)
	t := &transport{ctx: ctx, endpoint: e, packets: make(chan *memberlist.Packet, 64), streams: make(chan net.Conn)}

	c := memberlist.DefaultLANConfig()
	c.Name, c.Transport, c.Delegate, c.Events = e.Addr().String(), t, delegate{p}, delegate{p}
	c.SecretKey, c.Label, c.SkipInboundLabelCheck = e.poolKey, cfg.Label, true // the endpoint sorts traffic by its label
	c.Logger = slog.NewLogLogger(quietAfter{e.cfg.Logger.Handler(), ctx}, slog.LevelDebug)
	// No decision waits on memberlist's suspicion, so it can be slow, to spare an idle node.
	c.ProbeInterval, c.ProbeTimeout, c.GossipInterval = 3*time.Second, time.Second, 500*time.Millisecond
	c.PushPullInterval, c.TCPTimeout = time.Minute, streamTimeout
	c.UDPBufferSize = maxFrame - 16 // memberlist leaves its checksum out of the count
	c.EnableCompression = false     // a new LZW table for every packet costs more than it saves

	var err error
	if p.list, err = memberlist.Create(c); err != nil {
		cancel()
		return nil, fmt.Errorf("entering a gossip pool: %w", err)
	}
	e.pools.Store(cfg.Label, t)
	go func() {
		defer context.AfterFunc(e.ctx, cancel)()
		p.stayJoined(ctx)
		e.pools.CompareAndDelete(cfg.Label, t)
		_ = p.list.Shutdown()
	}()
	return p, nil
}

// Peers returns every other node that has been heard of, by node rank.
func (p *Pool) Peers() map[int]Peer {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.peers)
}

// Changed receives a value after Peers has changed.
func (p *Pool) Changed() <-chan struct{} { return p.changed }

// Finish tells the peers that this node's workers have all exited 0. It returns at once.
func (p *Pool) Finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.finished {
		return
	}
	p.finished = true
	peers := maps.Clone(p.peers)
	go func() {
		// The node may be about to leave, so it tells each peer itself, without waiting for gossip.
		_ = p.list.UpdateNode(time.Nanosecond)
		for _, peer := range peers {
			go p.join(peer.Addr)
		}
	}()
}

// stayJoined calls on peers for as long as the pool lacks any. memberlist by
// itself never mends a partition that has lasted half a minute.
func (p *Pool) stayJoined(ctx context.Context) {
	for pause, peer := firstJoin, p.cfg.Seed; ctx.Err() == nil; peer = p.lacking() {
		var again <-chan time.Time
		if peer.IsValid() {
			go p.join(peer) // a silent peer takes seconds, which the others should not wait for
			again, pause = time.After(pause), min(pause*3/2, lastJoin)
		} else {
			pause = firstJoin
		}
		select {
		case <-again:
		case <-p.left:
		case <-ctx.Done():
		}
	}
}

func (p *Pool) join(peer netip.AddrPort) {
	_, _ = p.list.Join([]string{peer.String()}) // memberlist logs a failure itself
}

// lacking picks a node to call on: one that has gone missing, or any that may
// know those never heard of. It returns the zero value if the pool is whole.
func (p *Pool) lacking() netip.AddrPort {
	p.mu.Lock()
	defer p.mu.Unlock()
	var choices []netip.AddrPort
	strangers := len(p.peers) < p.cfg.Size-1
	if strangers {
		choices = append(choices, p.cfg.Seed)
	}
	for nodeRank, peer := range p.peers {
		if p.alive[nodeRank] == 0 && !peer.Finished {
			choices = append(choices, peer.Addr, p.cfg.Seed)
		} else if strangers {
			choices = append(choices, peer.Addr)
		}
	}
	if len(choices) == 0 {
		return netip.AddrPort{}
	}
	return choices[rand.N(len(choices))]
}
