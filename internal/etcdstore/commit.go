package etcdstore

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// SharesAtOnce is how many shares one transaction writes.
const SharesAtOnce = batchOps

const (
	// A transaction holds 128 operations and 1.5 MiB. These sizes stay far below both.
	batchOps    = 120
	batchBytes  = 512 << 10
	chunkBytes  = 256 << 10
	removalsPer = 16 // nested transactions count twice against the limit

	batchesInFlight = 4
)

// ErrStale means that a job changed after the decision about it was made.
// Nothing after that decision was written.
var ErrStale = errors.New("a job changed while it was being planned")

// Commit writes the leader's decisions and returns the revision of the last
// write. After any error but ErrStale the term must be given up, so that a
// write which timed out cannot land later.
func (t *Term) Commit(ctx context.Context, c *model.Changes) (revision int64, err error) {
	w := &writer{Term: t, keys: t.store.keys}
	for _, change := range c.Jobs {
		if err := w.job(ctx, change); err != nil {
			return w.revision, err
		}
	}
	err = w.batches(ctx, batchOps, len(c.Shares), func(i int) clientv3.Op { return w.share(c.Shares[i]) })
	if err != nil {
		return w.revision, err
	}
	ops := w.records(c)
	if err := w.batches(ctx, batchOps, len(ops), func(i int) clientv3.Op { return ops[i] }); err != nil {
		return w.revision, err
	}
	ops = w.removals(c)
	err = w.batches(ctx, removalsPer, len(ops), func(i int) clientv3.Op { return ops[i] })
	return w.revision, err
}

// writer carries out one Commit.
type writer struct {
	*Term
	keys keys

	mu       sync.Mutex
	revision int64
}

// fenced is the only way in which a term writes.
func (w *writer) fenced(ctx context.Context, conditions []clientv3.Cmp, ops []clientv3.Op) error {
	leader := w.keys.leader()
	resp, err := w.store.txn(ctx, append(conditions, unchanged(leader, w.fence)), ops, clientv3.OpGet(leader))
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.revision = max(w.revision, resp.Header.Revision)
	switch {
	case resp.Succeeded:
		return nil
	case got(resp, 0).GetModRevision() != w.fence:
		return errDeposed
	default:
		return ErrStale
	}
}

// batches writes count operations in as few transactions as fit, several at a time.
func (w *writer) batches(ctx context.Context, perBatch, count int, op func(int) clientv3.Op) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(batchesInFlight)
	for next := 0; next < count && ctx.Err() == nil; {
		var batch []clientv3.Op
		for size := 0; next < count && len(batch) < perBatch && size < batchBytes; next++ {
			batch = append(batch, op(next))
			size += len(batch[len(batch)-1].ValueBytes())
		}
		group.Go(func() error { return w.fenced(ctx, nil, batch) })
	}
	return group.Wait()
}

// job replaces a head. A new plan's chunks mean nothing until the head names
// them, so all but the last are written beforehand, however many there are.
func (w *writer) job(ctx context.Context, c model.JobChange) error {
	subject, previous := c.Head, int64(0)
	if c.Previous != nil {
		subject, previous = c.Previous, c.Previous.Revision
	}
	head, run := w.keys.head(subject.Job), w.keys.run(subject.UID)
	conditions := when(unchanged(head, previous))
	if c.Job != nil {
		conditions = append(conditions, w.store.sameJob(subject.Job, c.Job))
	}

	ops := append(w.events(c.Events), w.archive(c)...)
	switch {
	case c.Head == nil:
		return w.fenced(ctx, conditions, append(ops, clientv3.OpDelete(head), clientv3.OpDelete(run, clientv3.WithPrefix())))
	case c.Head.State.Over():
		ops = append(ops, clientv3.OpDelete(run, clientv3.WithPrefix()))
	case c.Plan != nil:
		uid, generation := c.Head.UID, c.Head.Generation
		chunks := split(c.Plan.Seats)
		chunk := func(i int) clientv3.Op { return put(w.keys.chunk(uid, generation, i), chunks[i]) }
		if err := w.batches(ctx, batchOps, len(chunks)-1, chunk); err != nil {
			return err
		}
		ops = append(ops,
			chunk(len(chunks)-1),
			clientv3.OpDelete(w.keys.plan(uid, 0), clientv3.WithRange(w.keys.plan(uid, generation))),
			clientv3.OpDelete(w.keys.now(uid), clientv3.WithPrefix()),
			clientv3.OpPut(w.keys.generation(uid), strconv.FormatInt(generation, 10)),
			put(w.keys.orders(c.Orders.Node), c.Orders.Orders))
	}
	return w.fenced(ctx, conditions, append(ops, put(head, c.Head)))
}

// split cuts a plan's seats into runs of about chunkBytes.
func split(seats []model.Seat) (chunks [][]model.Seat) {
	start, size := 0, 0
	for i, seat := range seats {
		if size += 80 + len(seat.Node) + 4*len(seat.Devices) + 6*len(seat.Ports); size > chunkBytes && i > start {
			chunks, start, size = append(chunks, seats[start:i]), i, 0
		}
	}
	return append(chunks, seats[start:])
}

func (w *writer) share(c model.ShareChange) clientv3.Op {
	if c.Share == nil {
		return clientv3.OpDelete(w.keys.share(c.Node, c.UID))
	}
	return put(w.keys.share(c.Node, c.UID), c.Share)
}

func (w *writer) records(c *model.Changes) (ops []clientv3.Op) {
	for _, change := range c.Orders {
		ops = append(ops, put(w.keys.orders(change.Node), change.Orders))
	}
	for _, change := range c.Verdicts {
		if key := w.keys.verdict(change.Node); change.Verdict == (model.Verdict{}) {
			ops = append(ops, clientv3.OpDelete(key))
		} else {
			ops = append(ops, put(key, change.Verdict))
		}
	}
	for _, sequence := range c.OldEvents {
		ops = append(ops, clientv3.OpDelete(w.keys.event(sequence)))
	}
	return slices.Concat(w.events(c.Events), ops)
}

// events appends to the history.
func (w *writer) events(events []api.Event) (ops []clientv3.Op) {
	for _, event := range events {
		ops = append(ops, put(w.keys.event(event.Sequence), event))
	}
	return ops
}

func (w *writer) removals(c *model.Changes) (ops []clientv3.Op) {
	k := w.keys
	for _, r := range c.Forget {
		unmoved, records := k.forget(r)
		ops = append(ops, clientv3.OpTxn(unmoved, records, nil))
	}
	for _, r := range c.Offers {
		ops = append(ops, clientv3.OpTxn(when(unchanged(k.status(r.Node), r.StatusRevision)), then(clientv3.OpDelete(k.offer(r.Offer))), nil))
	}
	for _, job := range c.Expired {
		ops = append(ops, deleteIfUnchanged(k.job(job.Spec.Name), job.Revision))
	}
	return ops
}
