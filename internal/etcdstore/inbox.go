package etcdstore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/internal/model"
)

var errWatchClosed = errors.New("etcd closed the watch")

// Inbox is all that the store has for one agent.
type Inbox struct {
	Shares map[string]*model.Share // by job uid
	Orders model.PortOrders
	// Clear is not 0 while the agent is asked to forget its devices' faults.
	Clear int64
}

// Subscription is an inbox as it was read, and a watch on what has come since. Close it when done.
type Subscription struct {
	Inbox
	Close    context.CancelFunc
	prefix   string
	revision int64
	changes  clientv3.WatchChan
}

// Subscribe reads the node's inbox afresh.
func (p *Presence) Subscribe(ctx context.Context) (*Subscription, error) {
	return p.subscribe(ctx, func(read clientv3.Op) (*clientv3.TxnResponse, error) { return p.store.txn(ctx, nil, then(read)) })
}

// subscribe starts the watch before commit reads the inbox, as its first
// operation. A watch from an earlier revision would make etcd search its history.
func (p *Presence) subscribe(ctx context.Context, commit func(read clientv3.Op) (*clientv3.TxnResponse, error)) (*Subscription, error) {
	s := &Subscription{Inbox: Inbox{Shares: map[string]*model.Share{}}, prefix: p.store.keys.inbox(p.node)}
	ctx, s.Close = context.WithCancel(clientv3.WithRequireLeader(ctx))
	limit := time.AfterFunc(p.store.timeout, s.Close)
	s.changes = p.store.client.Watch(ctx, s.prefix, clientv3.WithPrefix()) // returns once etcd has the watch
	if !limit.Stop() {
		return nil, unavailable(context.DeadlineExceeded)
	}

	resp, err := commit(clientv3.OpGet(s.prefix, clientv3.WithPrefix()))
	if err == nil {
		s.revision = resp.Header.Revision
		for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
			err = cmp.Or(err, s.apply(string(kv.Key[len(s.prefix):]), kv))
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Follow calls deliver with the inbox, with each later state of it, and whenever again
// asks, until the watch ends or deliver fails. deliver may keep what it is given.
func (s *Subscription) Follow(again <-chan struct{}, deliver func(Inbox) error) error {
	for inbox := s.Inbox; ; {
		if err := deliver(inbox); err != nil {
			return err
		}
		select {
		case <-again:
		case resp, open := <-s.changes:
			if !open {
				return errWatchClosed
			}
			if err := s.advance(&inbox, resp); err != nil {
				return err
			}
		}
	}
}

func (s *Subscription) advance(inbox *Inbox, resp clientv3.WatchResponse) error {
	if err := resp.Err(); err != nil {
		return unavailable(err)
	}
	inbox.Shares = maps.Clone(inbox.Shares)
	for _, event := range resp.Events {
		if event.Kv.ModRevision <= s.revision {
			continue
		}
		if err := inbox.apply(string(event.Kv.Key[len(s.prefix):]), written(event)); err != nil {
			return err
		}
	}
	return nil
}

// apply takes in one item, which is nil if it has been deleted.
func (in *Inbox) apply(item string, kv *mvccpb.KeyValue) error {
	switch kind, uid, _ := strings.Cut(item, "/"); kind {
	case "clear":
		in.Clear = kv.GetModRevision()
	case "ports":
		return assign(&in.Orders, kv)
	case "job":
		share, err := decode[model.Share](kv)
		if share == nil {
			delete(in.Shares, uid)
			return err
		}
		share.Revision = kv.ModRevision
		in.Shares[uid] = share
	}
	return nil
}

// written returns what an event wrote, or nil if it is a deletion.
func written(event *clientv3.Event) *mvccpb.KeyValue {
	if event.Type == clientv3.EventTypeDelete {
		return nil
	}
	return event.Kv
}

// assign sets a field to the record in kv, or to its zero value if kv is nil.
func assign[T any](field *T, kv *mvccpb.KeyValue) error {
	record, err := decode[T](kv)
	if record == nil {
		record = new(T)
	}
	*field = *record
	return err
}
