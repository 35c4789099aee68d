package workerapi

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// gatherFor lets a node's workers, which start together, cost one write.
const gatherFor = 100 * time.Millisecond

// MarkFetched is etcdstore.Store's method of that name.
type MarkFetched func(ctx context.Context, g etcdstore.Generation, node string, localRanks []int) error

// Fetches tells the store which ranks have fetched their assignments. It does
// so in the background, so that no worker waits for etcd.
type Fetches struct {
	ctx  context.Context
	log  *slog.Logger
	mark MarkFetched

	mu      sync.Mutex
	pending map[seatKey][]int // local ranks
	busy    bool              // a flush is due or under way
}

type seatKey struct {
	generation etcdstore.Generation
	node       string
}

// NewFetches returns a Fetches that writes until ctx ends.
func NewFetches(ctx context.Context, log *slog.Logger, mark MarkFetched) *Fetches {
	return &Fetches{ctx: ctx, log: log, mark: mark, pending: map[seatKey][]int{}}
}

// Note records that the worker with a local rank has its assignment.
func (f *Fetches) Note(part *workerenv.Part, localRank int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	seat := seatKey{etcdstore.Generation{UID: part.UID, Number: part.Generation}, part.Seat.Node}
	if !slices.Contains(f.pending[seat], localRank) {
		f.pending[seat] = append(f.pending[seat], localRank)
	}
	if !f.busy {
		f.busy = true
		time.AfterFunc(gatherFor, f.flush)
	}
}

func (f *Fetches) flush() {
	f.mu.Lock()
	batch := f.pending
	f.pending = map[seatKey][]int{}
	f.mu.Unlock()

	err := await.Retry(f.ctx, f.log, "recording which ranks have fetched their assignments", func() error {
		for seat, localRanks := range batch {
			if err := f.mark(f.ctx, seat.generation, seat.node, localRanks); err != nil {
				return err
			}
			delete(batch, seat)
		}
		return nil
	})

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.busy = err == nil && len(f.pending) > 0; f.busy {
		time.AfterFunc(gatherFor, f.flush)
	}
}
