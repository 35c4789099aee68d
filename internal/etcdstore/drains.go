package etcdstore

import (
	"context"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Drain takes the nodes with some names out of service, along with any that is
// started under those names later. A rack's worth is one write, and so costs a job one generation.
func (s *Store) Drain(ctx context.Context, names []string, reason string) error {
	for batch := range slices.Chunk(names, batchOps) {
		ops := make([]clientv3.Op, len(batch))
		for i, name := range batch {
			ops[i] = clientv3.OpPut(s.keys.drain(name), reason)
		}
		if _, err := s.txn(ctx, nil, ops); err != nil {
			return err
		}
	}
	return nil
}

// Undrain puts a name back in service and deletes its devices' faults. For each
// of the name's nodes, given by id, it asks the leader to forgive the node's
// losses and the agent to forget the faults.
func (s *Store) Undrain(ctx context.Context, name string, nodes []string) error {
	k := s.keys
	for first := true; first || len(nodes) > 0; first = false {
		batch := nodes[:min(len(nodes), batchOps)]
		nodes = nodes[len(batch):]
		// Each batch deletes the faults, which an agent of a later batch may have written again.
		ops := then(clientv3.OpDelete(k.drain(name)), clientv3.OpDelete(k.faults(name), clientv3.WithPrefix()))
		for _, node := range batch {
			// Nothing would ever remove what was written for a node that has been forgotten.
			ops = append(ops, clientv3.OpTxn(when(absent(k.status(node))),
				then(clientv3.OpDelete(k.drain(node))),
				then(clientv3.OpDelete(k.drain(node)), clientv3.OpPut(k.undrain(node), ""), clientv3.OpPut(k.clear(node), ""))))
		}
		if _, err := s.txn(ctx, nil, ops); err != nil {
			return err
		}
	}
	return nil
}

// Forget removes a name's drain and faults, and all the records of its nodes. It
// changes nothing if one of those has come back since the removals were decided.
func (s *Store) Forget(ctx context.Context, name string, nodes []model.Removal) error {
	k := s.keys
	var conditions []clientv3.Cmp
	ops := then(clientv3.OpDelete(k.drain(name)), clientv3.OpDelete(k.faults(name), clientv3.WithPrefix()))
	for _, node := range nodes {
		unmoved, records := k.forget(node)
		conditions, ops = append(conditions, unmoved...), append(ops, records...)
	}
	resp, err := s.txn(ctx, conditions, ops)
	if err == nil && !resp.Succeeded {
		return api.Errorf(api.CodeConflict, "%s has just come back", name)
	}
	return err
}

// forget returns what deletes a node's records, and the conditions for doing so.
func (k keys) forget(r model.Removal) ([]clientv3.Cmp, []clientv3.Op) {
	records := then(clientv3.OpDelete(k.status(r.Node)), clientv3.OpDelete(k.verdict(r.Node)),
		clientv3.OpDelete(k.undrain(r.Node)), clientv3.OpDelete(k.inbox(r.Node), clientv3.WithPrefix()))
	if r.Node != model.NodeName(r.Node) { // the drain of a name outlives the name's nodes
		records = append(records, clientv3.OpDelete(k.drain(r.Node)))
	}
	return when(unchanged(k.status(r.Node), r.StatusRevision), absent(k.alive(r.Node))), records
}
