package etcdstore

import (
	"context"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/internal/model"
)

// PutHosts records which launchers have a copy of the store.
func (t *Term) PutHosts(ctx context.Context, hosts model.Hosts) error {
	k := t.store.keys
	resp, err := t.store.txn(ctx, when(unchanged(k.leader(), t.fence)), then(put(k.hosts(), hosts)))
	if err == nil && !resp.Succeeded {
		return errDeposed
	}
	return err
}

// EndLease ends the lease of one registration of a node, as far as etcd can be reached.
func (s *Store) EndLease(ctx context.Context, node string, registration int64) {
	if kvs, err := s.read(ctx, s.keys.alive(node)); err == nil && kvs[0].GetModRevision() == registration && registration != 0 {
		s.revoke(ctx, lease{id: clientv3.LeaseID(kvs[0].Lease)})
	}
}

// WatchHosts delivers the record of the hosts whenever there is a new one, while deliver asks for more.
func (s *Store) WatchHosts(ctx context.Context, deliver func(model.Hosts) (more bool)) error {
	return s.watchPrefix(ctx, s.keys.hosts(), func(kv *mvccpb.KeyValue) bool {
		hosts, err := decode[model.Hosts](kv)
		return err != nil || deliver(*hosts)
	})
}

// Redirect sends this store's launchers to the hosts of another, which has a job
// of the same name. It leaves alone a job that several launchers have formed here.
func (s *Store) Redirect(ctx context.Context, job string, to model.Hosts) error {
	kvs, err := s.read(ctx, s.keys.id(), s.keys.job(job), s.keys.head(job), s.keys.hosts())
	if err != nil || string(value(kvs[0])) == to.StoreID || kvs[1] == nil || kvs[3] != nil {
		return err
	}
	if head, err := decode[model.Head](kvs[2]); err != nil || head != nil && head.Nodes > 1 {
		return err
	}
	_, err = s.txn(ctx, when(holds(s.keys.id(), string(value(kvs[0]))), absent(s.keys.hosts())), then(put(s.keys.hosts(), to)))
	return err
}
