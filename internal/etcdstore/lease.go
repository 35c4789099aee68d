package etcdstore

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/rankcoord/rankcoord/internal/await"
)

var (
	errLeaseExpired = errors.New("the lease could not be renewed in time")
	errRestored     = errors.New("etcd has been restored from a backup, or replaced")
)

// renewalPause spaces out renewals that fail at once.
const renewalPause = 100 * time.Millisecond

// lease is an etcd lease and the cluster that granted it.
type lease struct {
	id      clientv3.LeaseID
	cluster uint64
	ttl     time.Duration
	// sent is when the latest request that etcd has granted was sent. etcd counts
	// from its arrival, which cannot be earlier, so the lease lasts at least ttl from then.
	sent *atomic.Pointer[time.Time]
}

func (l lease) heldUntil() time.Time { return l.sent.Load().Add(l.ttl) }

// HeldUntil returns a time before which the node's lease cannot expire. It is safe for concurrent use.
func (p *Presence) HeldUntil() time.Time { return p.lease.heldUntil() }

func (s *Store) grant(ctx context.Context, ttl time.Duration) (lease, error) {
	var sent time.Time
	resp, err := call(ctx, s.timeout, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
		sent = time.Now()
		return s.client.Grant(ctx, int64(math.Ceil(ttl.Seconds())))
	})
	if err != nil {
		return lease{}, err
	}
	granted := lease{id: resp.ID, cluster: resp.GetClusterId(), ttl: time.Duration(resp.TTL) * time.Second, sent: new(atomic.Pointer[time.Time])}
	granted.sent.Store(&sent)
	return granted, nil
}

// renew keeps a lease alive until ctx ends or the lease may have expired, and
// says which. The client's own KeepAlive does not tell when a renewal was sent.
func (s *Store) renew(ctx context.Context, l lease) error {
	for await.Sleep(ctx, renewalPause) {
		// A slow or newly elected etcd may hold a lease that has run out by this clock, so it is asked once more.
		last, before := time.Now().After(l.heldUntil()), l.heldUntil()
		err := s.renewOnStream(ctx, l)
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errRestored), errors.Is(err, errLeaseExpired):
			return err
		case last && l.heldUntil().Equal(before):
			return errLeaseExpired
		}
	}
	return context.Cause(ctx)
}

// renewOnStream renews until a renewal fails. While the lease lasts it gives up
// on one early enough for a new stream to try another etcd member.
func (s *Store) renewOnStream(ctx context.Context, l lease) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stream etcdserverpb.Lease_LeaseKeepAliveClient
	exchange := func() (_ *etcdserverpb.LeaseKeepAliveResponse, err error) {
		limit := l.ttl / 3
		if time.Now().After(l.heldUntil()) {
			limit = s.timeout
		}
		defer time.AfterFunc(limit, cancel).Stop()
		if stream == nil {
			if stream, err = clientv3.RetryLeaseClient(s.client).LeaseKeepAlive(ctx, grpc.WaitForReady(true)); err != nil {
				return nil, err
			}
		}
		if err := stream.Send(&etcdserverpb.LeaseKeepAliveRequest{ID: int64(l.id)}); err != nil {
			return nil, err
		}
		return stream.Recv()
	}
	for await.Sleep(ctx, time.Until(l.sent.Load().Add(l.ttl*2/5))) {
		sent := time.Now()
		switch renewal, err := exchange(); {
		case err != nil:
			return err
		case renewal.GetHeader().GetClusterId() != l.cluster:
			return errRestored
		case renewal.GetTTL() <= 0:
			return errLeaseExpired
		}
		l.sent.Store(&sent)
	}
	return context.Cause(ctx)
}

// revoke ends a lease at once if etcd can be reached; otherwise it expires by itself.
func (s *Store) revoke(ctx context.Context, l lease) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = s.client.Revoke(ctx, l.id)
}
