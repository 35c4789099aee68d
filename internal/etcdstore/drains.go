package etcdstore

import (
	"context"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Drain takes the nodes with some names out of service, along with any that is
// started under those names later. A rack's worth is one write, and so costs a job one generation.
func (s *Store) Drain(ctx context.Context, names []string) error {
	for batch := range slices.Chunk(names, batchOps) {
		ops := make([]clientv3.Op, len(batch))
		for i, name := range batch {
			ops[i] = clientv3.OpPut(s.keys.drain(name), "")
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
