package etcdstore

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

var errNoConnection = api.Errorf(api.CodeUnavailable, "etcd cannot be reached")

// WatchJob calls deliver with the job that has a name and its head, either of which
// may be nil, and again after each change. It returns when it can no longer tell.
//
// It watches only the head, which the leader writes for every new job and deletes with it.
func (s *Store) WatchJob(ctx context.Context, storeID, name string, deliver func(*model.Job, *model.Head)) error {
	ctx, cancel := context.WithCancelCause(clientv3.WithRequireLeader(ctx))
	defer cancel(nil)
	go func() {
		s.awaitDisconnection(ctx)
		cancel(errNoConnection)
	}()
	err := s.watchJob(ctx, storeID, name, deliver)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Store) watchJob(ctx context.Context, storeID, name string, deliver func(*model.Job, *model.Head)) error {
	changes := s.client.Watch(ctx, s.keys.head(name)) // before the first read, so that nothing falls between them
	job, readAt, err := s.readJob(ctx, storeID, name, deliver)
	if err != nil {
		return err
	}
	for resp := range changes {
		if err := resp.Err(); err != nil {
			return unavailable(err)
		}
		for _, event := range resp.Events {
			head, err := decodeHead(written(event))
			switch {
			case err != nil, event.Kv.ModRevision <= readAt:
			case job != nil && head != nil && head.UID == job.UID:
				deliver(job, head)
			default:
				job, readAt, err = s.readJob(ctx, storeID, name, deliver)
			}
			if err != nil {
				return err
			}
		}
	}
	return errWatchClosed
}

// readJob delivers a job and its head, and returns the job and the revision that it was read at.
func (s *Store) readJob(ctx context.Context, storeID, name string, deliver func(*model.Job, *model.Head)) (*model.Job, int64, error) {
	resp, err := s.txn(ctx, when(holds(s.keys.id(), storeID)), then(clientv3.OpGet(s.keys.job(name)), clientv3.OpGet(s.keys.head(name))))
	if err != nil {
		return nil, 0, err
	} else if !resp.Succeeded {
		return nil, 0, ErrOtherStore
	}
	job, jobErr := decode[model.Job](got(resp, 0))
	head, headErr := decodeHead(got(resp, 1))
	if err = errors.Join(jobErr, headErr); err == nil {
		deliver(job, head)
	}
	return job, resp.Header.Revision, err
}

func decodeHead(kv *mvccpb.KeyValue) (*model.Head, error) {
	head, err := decode[model.Head](kv)
	if head != nil {
		head.Revision = kv.ModRevision
	}
	return head, err
}

// awaitDisconnection returns once no endpoint takes a connection, or when ctx
// ends. A watch would not say so: etcd's client keeps trying to resume it.
func (s *Store) awaitDisconnection(ctx context.Context) {
	conn := s.client.ActiveConnection()
	for state := conn.GetState(); state != connectivity.TransientFailure && conn.WaitForStateChange(ctx, state); {
		state = conn.GetState()
	}
}

// Current reports whether a generation is its job's latest, nobody has asked it to stop, and the node holds its lease.
func (p *Presence) Current(ctx context.Context, g Generation) (bool, error) {
	k := p.store.keys
	resp, err := p.store.txn(ctx, when(
		p.store.current(g), absent(k.stop(g.UID)),
		clientv3.Compare(clientv3.LeaseValue(k.alive(p.node)), "=", p.lease.id)), nil)
	return err == nil && resp.Succeeded, err
}
