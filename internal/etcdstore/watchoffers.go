package etcdstore

import (
	"context"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/internal/model"
)

// AwaitOffer returns an offer that matches, once the store has one.
func (s *Store) AwaitOffer(ctx context.Context, match func(*model.Offer) bool) (found *model.Offer, err error) {
	err = s.watchPrefix(ctx, s.keys.offer(""), func(kv *mvccpb.KeyValue) bool {
		if offer, _ := decode[model.Offer](kv); offer != nil && match(offer) {
			found = offer
		}
		return found == nil
	})
	return found, err
}

// watchPrefix visits the keys under a prefix, and then each that is written, while visit asks for more.
func (s *Store) watchPrefix(ctx context.Context, prefix string, visit func(*mvccpb.KeyValue) (more bool)) error {
	watching, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	// The watch comes first, since one from an earlier revision would make etcd search its history.
	changes := s.client.Watch(watching, prefix, clientv3.WithPrefix(), clientv3.WithFilterDelete())
	read, err := s.txn(ctx, nil, then(clientv3.OpGet(prefix, clientv3.WithPrefix())))
	if err != nil {
		return err
	}
	for _, kv := range read.Responses[0].GetResponseRange().GetKvs() {
		if !visit(kv) {
			return nil
		}
	}
	for resp := range changes {
		if err := resp.Err(); err != nil {
			return unavailable(err)
		}
		for _, event := range resp.Events {
			if event.Kv.ModRevision > read.Header.Revision && !visit(event.Kv) {
				return nil
			}
		}
	}
	return errWatchClosed
}
