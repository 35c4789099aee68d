package etcdstore

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Generation names one generation of one job. A write for a generation that is
// no longer the current one does nothing.
type Generation struct {
	UID    string
	Number int64
}

func (s *Store) current(g Generation) clientv3.Cmp {
	return holds(s.keys.generation(g.UID), strconv.FormatInt(g.Number, 10))
}

// Exit records a worker's end. It returns whether the report is of a failure in a
// generation that is still current and has been asked to stop, by this report or another.
//
// It reads before it writes, because etcd logs a conditional write even when the
// condition fails, and one failure makes every other rank report one too.
func (s *Store) Exit(ctx context.Context, uid string, exit api.Exit) (ended bool, err error) {
	g, failed := Generation{uid, exit.Generation}, exit.Status != 0
	doneKey, stopKey := s.keys.done(uid, exit.Rank), s.keys.stop(uid)
	for {
		resp, err := s.txn(ctx, when(s.current(g)), then(clientv3.OpGet(doneKey), clientv3.OpGet(stopKey)))
		if err != nil || !resp.Succeeded {
			return false, err
		}
		done, stored := got(resp, 0) != nil, got(resp, 1)
		stop, err := decode[model.Stop](stored)
		record, news := clientv3.OpPut(doneKey, ""), stop.AdmitsSuccess(exit.Rank)
		if failed {
			next := stop.With(exit)
			record, news = put(stopKey, next), next != stop
		}
		if err != nil || done || !news {
			return failed && stop != nil, err
		}
		resp, err = s.txn(ctx, when(s.current(g), absent(doneKey), unchanged(stopKey, stored.GetModRevision())), then(record))
		if err != nil || resp.Succeeded {
			return failed && err == nil, err
		}
	}
}

// Restart asks for a generation's end on a user's behalf.
func (s *Store) Restart(ctx context.Context, g Generation) error {
	stop := s.keys.stop(g.UID)
	_, err := s.txn(ctx, when(s.current(g), absent(stop)), then(put(stop, model.Stop{})))
	return err
}

// MarkFetched adds to the local ranks of a node that have had their assignments.
func (s *Store) MarkFetched(ctx context.Context, g Generation, node string, localRanks []int) error {
	_, err := update(ctx, s, g, s.keys.fetched(g.UID, node), func(f *model.Fetched) (bool, error) {
		before := len(f.LocalRanks)
		f.LocalRanks = slices.Compact(slices.Sorted(slices.Values(append(f.LocalRanks, localRanks...))))
		return len(f.LocalRanks) > before, nil
	})
	return err
}

// LocalRank gives a worker's id one of a seat's local ranks, as model.WorkerIDs.Place does.
func (s *Store) LocalRank(ctx context.Context, g Generation, seat model.Seat, id string) (localRank int, err error) {
	current, err := update(ctx, s, g, s.keys.ids(g.UID, seat.Node), func(ids *model.WorkerIDs) (changed bool, err error) {
		stored := *ids
		if stored == nil {
			if *ids, err = s.undatedIDs(ctx, g, seat.Node); err != nil {
				return false, err
			}
		}
		localRank, *ids = ids.Place(id, g.Number, seat.Ranks)
		return !slices.Equal(*ids, stored), nil
	})
	switch {
	case err != nil:
		return 0, err
	case !current:
		return 0, api.Errorf(api.CodeWaiting, "generation %d has just ended", g.Number)
	case localRank < 0:
		return 0, api.Errorf(api.CodeConflict, "all %d local ranks on %s belong to other worker ids in generation %d: "+
			"if one of those workers is gone, report its exit or restart the job, and ask again", seat.Ranks, model.NodeName(seat.Node), g.Number)
	}
	return localRank, nil
}

// undatedIDs reads a node's worker ids from a record that has no generations.
// An id whose rank has been fetched in the current generation belongs to that one.
func (s *Store) undatedIDs(ctx context.Context, g Generation, node string) (ids model.WorkerIDs, err error) {
	kvs, err := s.read(ctx, s.keys.workers(g.UID, node), s.keys.fetched(g.UID, node))
	if err != nil {
		return nil, err
	}
	var undated []string
	var fetched model.Fetched
	err = cmp.Or(assign(&undated, kvs[0]), assign(&fetched, kvs[1]))
	for localRank, id := range undated {
		ids = append(ids, model.WorkerID{ID: id})
		if slices.Contains(fetched.LocalRanks, localRank) {
			ids[localRank].Generation = g.Number
		}
	}
	return ids, err
}

// update changes a record of a generation, reading it again whenever another
// writer gets there first. It returns whether the generation is still current.
func update[T any](ctx context.Context, s *Store, g Generation, key string, change func(*T) (changed bool, err error)) (bool, error) {
	for {
		resp, err := s.txn(ctx, when(s.current(g)), then(clientv3.OpGet(key)))
		if err != nil || !resp.Succeeded {
			return false, err
		}
		var record T
		kv := got(resp, 0)
		if err := assign(&record, kv); err != nil {
			return true, err
		}
		if changed, err := change(&record); err != nil || !changed {
			return true, err
		}
		resp, err = s.txn(ctx, when(s.current(g), unchanged(key, kv.GetModRevision())), then(put(key, record)))
		if err != nil || resp.Succeeded {
			return true, err
		}
	}
}
