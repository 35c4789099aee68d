package etcdstore

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/internal/model"
)

// ErrNameTaken means that another live agent has the node's name.
var ErrNameTaken = errors.New("another live agent has this node's name")

// ErrNotRegistered means that a node must register again.
var ErrNotRegistered = errors.New("the node's registration has lapsed")

// SealedOffer is an offer with its stored form and the hash that names it.
type SealedOffer struct {
	*model.Offer
	Hash string
	JSON string
}

// Seal encodes an offer, which must not change afterwards.
func Seal(offer *model.Offer) SealedOffer {
	data := encode(offer)
	sum := sha256.Sum256([]byte(data))
	return SealedOffer{Offer: offer, Hash: base64.RawURLEncoding.EncodeToString(sum[:12]), JSON: data}
}

// Registration is what an agent registers with.
type Registration struct {
	// StoreID is the store that the agent means to register in.
	StoreID string
	// Instance stays the same across an agent's restarts, so that it can take
	// its name back before its earlier lease has expired.
	Instance string
	TTL      time.Duration
	Offer    SealedOffer
	Status   model.Status
	// Faults is as in a Report.
	Faults map[string]string
}

// Presence is one registration of a node, which lasts as long as its lease.
type Presence struct {
	store    *Store
	node     string
	instance string
	lease    lease
	offer    string // the hash of the offer known to be in the store
}

// Register writes a node's records and its liveness key, and subscribes to its inbox until ctx ends.
func (s *Store) Register(ctx context.Context, r Registration) (*Presence, *Subscription, error) {
	s = s.forLease(r.TTL)
	granted, err := s.grant(ctx, r.TTL)
	if err != nil {
		return nil, nil, err
	}
	p := &Presence{store: s, node: r.Offer.NodeID(), instance: r.Instance, lease: granted, offer: r.Offer.Hash}
	inbox, err := p.subscribe(ctx, func(read clientv3.Op) (*clientv3.TxnResponse, error) { return p.register(ctx, r, read) })
	return p, inbox, err
}

func (p *Presence) register(ctx context.Context, r Registration, first clientv3.Op) (*clientv3.TxnResponse, error) {
	k := p.store.keys
	alive := k.alive(p.node)
	for _, nameIsFree := range when(absent(alive), holds(alive, r.Instance)) {
		resp, err := p.store.txn(ctx,
			when(holds(k.format(), strconv.Itoa(Format)), holds(k.id(), r.StoreID), nameIsFree),
			then(first,
				clientv3.OpPut(k.offer(r.Offer.Hash), r.Offer.JSON),
				put(k.status(p.node), r.Status),
				p.recordFaults(Report{Offer: r.Offer, Faults: r.Faults}),
				clientv3.OpPut(alive, r.Instance, clientv3.WithLease(p.lease.id))),
			clientv3.OpGet(k.id()), clientv3.OpGet(k.format()))
		switch {
		case err != nil || resp.Succeeded:
			return resp, err
		case string(value(got(resp, 0))) != r.StoreID:
			return nil, ErrOtherStore
		}
		if err := checkFormat(value(got(resp, 1))); err != nil {
			return nil, err
		}
	}
	return nil, ErrNameTaken
}

// Renew keeps the node alive until ctx ends or the lease may have expired.
func (p *Presence) Renew(ctx context.Context) error { return p.store.renew(ctx, p.lease) }

// Report is a new status, and the items of the inbox that it settles.
type Report struct {
	Offer  SealedOffer
	Status model.Status
	// Released are the shares whose devices the status describes anew.
	Released []*model.Share
	// Cleared is the Inbox.Clear that the status has obeyed, or 0.
	Cleared int64
	// Faults are those that the agent has found by itself, by device identity.
	Faults map[string]string
}

// Publish writes a report in one transaction. It is not safe for concurrent use.
func (p *Presence) Publish(ctx context.Context, r Report) error {
	k := p.store.keys
	ops := then(put(k.status(p.node), r.Status), p.recordFaults(r))
	if r.Offer.Hash != p.offer {
		ops = append(ops, clientv3.OpPut(k.offer(r.Offer.Hash), r.Offer.JSON))
	}
	for _, share := range r.Released {
		ops = append(ops, deleteIfUnchanged(k.share(p.node, share.UID), share.Revision))
	}
	if r.Cleared != 0 {
		ops = append(ops, deleteIfUnchanged(k.clear(p.node), r.Cleared))
	}
	// Naming the lease keeps a write that timed out from landing in a later registration.
	resp, err := p.store.txn(ctx, when(clientv3.Compare(clientv3.LeaseValue(k.alive(p.node)), "=", p.lease.id)), ops)
	if err != nil {
		p.offer = "" // the write may have landed, and the offer before it may then be swept away
		return err
	}
	if !resp.Succeeded {
		return ErrNotRegistered
	}
	p.offer = r.Offer.Hash
	if len(r.Faults) > 0 {
		_ = p.store.trimFaults(ctx, faultsKept) // the report has landed, and the next with a fault trims again
	}
	return nil
}

// Leave records that a launcher has gone for good, and ends its lease.
func (p *Presence) Leave(ctx context.Context, status model.Status) error {
	status.Left = true
	k := p.store.keys
	_, err := p.store.txn(ctx, when(holds(k.alive(p.node), p.instance)),
		then(put(k.status(p.node), status), clientv3.OpDelete(k.alive(p.node))))
	return err
}

// Offer reads an offer by its hash. It returns nil if there is none.
func (s *Store) Offer(ctx context.Context, hash string) (*model.Offer, error) {
	kvs, err := s.read(ctx, s.keys.offer(hash))
	if err != nil {
		return nil, err
	}
	return decode[model.Offer](kvs[0])
}

func deleteIfUnchanged(key string, revision int64) clientv3.Op {
	return clientv3.OpTxn(when(unchanged(key, revision)), then(clientv3.OpDelete(key)), nil)
}
