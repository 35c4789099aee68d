package etcdstore

import (
	"context"
	"maps"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// faultsKept bounds the records of faults, since a machine that is retired never clears its own.
const faultsKept = api.MaxNodes

// Faults returns the faults that a machine's agents have found in one boot, by
// device identity. It deletes the records of the machine's other boots.
func (s *Store) Faults(ctx context.Context, machine, bootID string) (map[string]string, error) {
	resp, err := s.txn(ctx, nil, then(clientv3.OpGet(s.keys.faults(machine), clientv3.WithPrefix())))
	if err != nil {
		return nil, err
	}
	faults := map[string]string{}
	var void []*mvccpb.KeyValue
	for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
		switch record, err := decode[model.Faults](kv); {
		case err != nil:
			return nil, err
		case record.BootID == bootID:
			maps.Copy(faults, record.Devices)
		default:
			void = append(void, kv)
		}
	}
	return faults, s.deleteAll(ctx, void)
}

// recordFaults replaces the agent's record of faults with a report's.
//
// An undrain deletes the record in the transaction that asks the agent to forget
// its faults. So a report that was made before the agent had obeyed writes none,
// and cannot bring them back.
func (p *Presence) recordFaults(r Report) clientv3.Op {
	k := p.store.keys
	key := k.faults(r.Offer.Machine()) + p.instance
	if len(r.Faults) == 0 {
		return clientv3.OpDelete(key)
	}
	obeyed := clientv3.Compare(clientv3.ModRevision(k.clear(p.node)), "<", r.Cleared+1)
	return clientv3.OpTxn(when(obeyed), then(put(key, model.Faults{BootID: r.Offer.BootID, Devices: r.Faults})), nil)
}

// trimFaults deletes the oldest records of faults beyond a number.
func (s *Store) trimFaults(ctx context.Context, kept int64) error {
	all := s.keys.allFaults()
	resp, err := s.txn(ctx, nil, then(clientv3.OpGet(all, clientv3.WithPrefix(), clientv3.WithCountOnly())))
	if err != nil {
		return err
	}
	excess := resp.Responses[0].GetResponseRange().GetCount() - kept
	if excess <= 0 {
		return nil
	}
	oldest, err := s.oldestFirst(ctx, all, clientv3.WithKeysOnly(), clientv3.WithLimit(excess))
	if err != nil {
		return err
	}
	return s.deleteAll(ctx, oldest)
}

// deleteAll deletes those of some keys that have not been written since they were read.
func (s *Store) deleteAll(ctx context.Context, kvs []*mvccpb.KeyValue) error {
	for _, kv := range kvs {
		if _, err := s.txn(ctx, nil, then(deleteIfUnchanged(string(kv.Key), kv.ModRevision))); err != nil {
			return err
		}
	}
	return nil
}
