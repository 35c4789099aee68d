package agent

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
	"github.com/rankcoord/rankcoord/probe"
)

// Prober is what a node needs of *probe.Prober.
type Prober interface {
	Probe(context.Context) probe.Report
	Changed() <-chan struct{}
	Faults() map[string]string
	SetFaults(map[string]string)
}

// NodeConfig connects a Node to the world.
type NodeConfig struct {
	// Dir is where the node remembers its jobs across a restart. A launcher has none.
	Dir    string
	BootID string
	// StoreID, if set, is the only store that the node will register in.
	StoreID     string
	Coordinator *api.Client
	// Route is as in a Config.
	Route *Route
	// Open connects to the cluster's etcd, and says how to let go of the connection.
	Open   func(api.Etcd) (store *etcdstore.Store, release func(), err error)
	Prober Prober
	// Hold holds the port with a number, or any free one for 0.
	Hold func(number int) (held int, release io.Closer, err error)
	// Renamed, if set, is told when a launcher has to take a name with a suffix.
	Renamed func(name string)
	// HealthCheck needs its durations if it has a command.
	HealthCheck HealthCheck
	Logger      *slog.Logger
}

// Node is one agent's state. It is safe for concurrent use.
type Node struct {
	ctx     context.Context // of its background work
	cfg     NodeConfig
	log     *slog.Logger
	fetches *workerapi.Fetches
	changed await.Broadcast // of the holdings, or of presence
	// due wakes the reporter, and reread the follower of the inbox.
	due, reread chan struct{}
	statuses    singleflight.Group
	file        *stateFile

	mu sync.RWMutex
	memory
	arriving []*holding      // are being saved, and are not among the holdings yet
	saved    <-chan struct{} // closes when the latest save has ended
	inbox    etcdstore.Inbox
	offer    etcdstore.SealedOffer
	status   model.Status        // as last published
	store    *etcdstore.Store    // nil until the cluster has been found
	presence *etcdstore.Presence // nil while the node is not registered
	lease    lease
	// settled replaces a provisional address, once it is known.
	settled *place
	// streams counts each supervisor's connections, and watches follows the jobs that they ask about, by name.
	streams map[string]int
	watches map[string]*jobWatch
	// supervised stays set once a supervisor has connected, so that their coming and going causes no writes.
	supervised bool
	fitness    fitness
	// delivering is set while kept exits are on their way to the store, and left once a launcher has left its job.
	delivering, left bool
}

// NewNode returns a node that already answers for the jobs that it held when it
// last ran. Its background work ends with ctx.
func NewNode(ctx context.Context, cfg NodeConfig) (*Node, error) {
	n := &Node{
		ctx: ctx, cfg: cfg, log: cfg.Logger, due: make(chan struct{}, 1), reread: make(chan struct{}, 1), lease: lease{started: time.Now()},
		streams: map[string]int{}, watches: map[string]*jobWatch{},
	}
	n.fetches = workerapi.NewFetches(ctx, n.log, func(ctx context.Context, g etcdstore.Generation, node string, localRanks []int) error {
		store, err := n.connected()
		if err != nil {
			return err
		}
		return store.MarkFetched(ctx, g, node, localRanks)
	})
	if err := n.recall(); err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.startDelivery()
	n.supervised = len(n.Supervisors) > 0
	for id := range n.Supervisors {
		n.expect(id, restartAllowance)
	}
	return n, nil
}

// Snapshot is a node's state at one moment.
type Snapshot struct {
	Registered bool
	// Offer is nil until the devices have been probed.
	Offer  *model.Offer
	Status model.Status
}

// Snapshot returns the node's state.
func (n *Node) Snapshot() Snapshot {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return Snapshot{Registered: n.presence != nil, Offer: n.offer.Offer, Status: n.status}
}

func (n *Node) connected() (*etcdstore.Store, error) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.store == nil {
		return nil, api.Errorf(api.CodeUnavailable, "this agent has not reached a coordinator yet")
	}
	return n.store, nil
}

func (n *Node) wakeReporter() {
	select {
	case n.due <- struct{}{}:
	default:
	}
}
