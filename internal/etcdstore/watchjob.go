package etcdstore

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

var errNoConnection = api.Errorf(api.CodeUnavailable, "etcd cannot be reached")

// WatchJob calls deliver with the status of the job that has a name, or with nil
// if none has, and again after each change. It returns when it can no longer tell.
//
// It watches only the head, which the leader writes for every new job and deletes with it.
func (s *Store) WatchJob(ctx context.Context, storeID, name string, deliver func(*api.Job)) error {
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

func (s *Store) watchJob(ctx context.Context, storeID, name string, deliver func(*api.Job)) error {
	changes := s.client.Watch(ctx, s.keys.head(name)) // before the first read, so that nothing falls between them
	var job *model.Job
	var head *model.Head
	var readAt int64
	for {
		if job == nil || head == nil || head.UID != job.UID {
			resp, err := s.txn(ctx, when(holds(s.keys.id(), storeID)), then(clientv3.OpGet(s.keys.job(name)), clientv3.OpGet(s.keys.head(name))))
			if err != nil {
				return err
			} else if !resp.Succeeded {
				return ErrOtherStore
			}
			if job, err = decode[model.Job](got(resp, 0)); err != nil {
				return err
			}
			if head, err = decode[model.Head](got(resp, 1)); err != nil {
				return err
			}
			readAt = resp.Header.Revision
		}
		if job == nil {
			deliver(nil)
		} else {
			deliver(new(job.Describe(head)))
		}

		resp, open := <-changes
		if !open {
			return errWatchClosed
		} else if err := resp.Err(); err != nil {
			return unavailable(err)
		}
		if n := len(resp.Events); n > 0 && resp.Events[n-1].Kv.ModRevision > readAt {
			var err error
			if head, err = decode[model.Head](written(resp.Events[n-1])); err != nil {
				return err
			}
		}
	}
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
