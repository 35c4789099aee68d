package etcdstore

import (
	"context"
	"errors"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// errDeposed means that a term is over: another has begun, or its lease has expired.
var errDeposed = errors.New("this coordinator is no longer the leader")

// Candidate is a coordinator that is known to the others and may lead.
type Candidate struct {
	// Name is the same across a coordinator's restarts, so that it can succeed itself at once.
	Name    string
	Gossip  string
	StoreID string
	TTL     time.Duration
	// Elected is set for a candidate that Raft has chosen. It takes over at once, without waiting for a lease.
	Elected bool
}

// Term is one spell of leadership. Every write through it is fenced: it
// commits only while the leader's key has the revision that this term wrote.
type Term struct {
	store *Store
	fence int64
}

// Stand announces a coordinator, waits until it is elected, and then runs lead.
// lead's context ends when the term may have. Stand returns when lead does, or
// when the candidacy fails, and has then given up whatever it held.
func (s *Store) Stand(ctx context.Context, c Candidate, lead func(context.Context, *Term) error) error {
	s = s.forLease(c.TTL)
	granted, err := s.grant(ctx, c.TTL)
	if err != nil {
		return err
	}
	defer s.revoke(ctx, granted)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(s.renew(ctx, granted)) }()

	term, err := s.campaign(ctx, c, granted)
	if err == nil {
		go func() {
			if s.awaitChange(ctx, s.keys.leader(), term.fence) == nil {
				cancel(errDeposed)
			}
		}()
		err = lead(ctx, term)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *Store) campaign(ctx context.Context, c Candidate, granted lease) (*Term, error) {
	leader, leased := s.keys.leader(), clientv3.WithLease(granted.id)
	resp, err := s.txn(ctx,
		when(holds(s.keys.format(), strconv.Itoa(Format)), holds(s.keys.id(), c.StoreID)),
		then(clientv3.OpPut(s.keys.coordinator(c.Name), c.Gossip, leased)),
		clientv3.OpGet(s.keys.id()), clientv3.OpGet(s.keys.format()))
	switch {
	case err != nil:
		return nil, err
	case !resp.Succeeded && string(value(got(resp, 0))) != c.StoreID:
		return nil, ErrOtherStore
	case !resp.Succeeded:
		return nil, checkFormat(value(got(resp, 1)))
	}
	vacancies := when(absent(leader), holds(leader, c.Name))
	if c.Elected {
		vacancies = when(holds(s.keys.id(), c.StoreID))
	}
	for {
		for _, vacant := range vacancies {
			if resp, err = s.txn(ctx, when(vacant), then(clientv3.OpPut(leader, c.Name, leased))); err != nil {
				return nil, err
			}
			if resp.Succeeded {
				return &Term{store: s, fence: resp.Header.Revision}, nil
			}
		}
		// The key may have gone between the two tries.
		resp, err = s.txn(ctx, when(absent(leader)), nil)
		if err == nil && !resp.Succeeded {
			err = s.awaitChange(ctx, leader, resp.Header.Revision)
		}
		if err != nil {
			return nil, err
		}
	}
}

// awaitChange returns nil once a key has been written or deleted after a revision.
func (s *Store) awaitChange(ctx context.Context, key string, revision int64) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for resp := range s.client.Watch(ctx, key, clientv3.WithRev(revision+1)) {
		if err := resp.Err(); err != nil || len(resp.Events) > 0 {
			return unavailable(err)
		}
	}
	return errWatchClosed
}
