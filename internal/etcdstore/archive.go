package etcdstore

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// The archive is for people to look at. No decision depends on it, and no mirror
// holds it. These limits keep it near 20 MiB at the very most.
const (
	failuresKeptEach = 8 // for one name
	failuresKept     = 256
	plansKept        = 50
	largestPlan      = 256 << 10 // compressed
)

func (k keys) allFailures() string         { return string(k) + "archive/failures/" }
func (k keys) failures(name string) string { return k.allFailures() + name + "/" }
func (k keys) lastPlan(name string) string { return string(k) + "archive/plans/" + name }

// archive returns the writes that keep what a job's change is about to remove.
func (w *writer) archive(c model.JobChange) (ops []clientv3.Op) {
	if f := c.PastFailure; f != nil {
		ops = append(ops, put(fmt.Sprintf("%s%s/%d", w.keys.failures(c.Head.Job), f.UID, f.Generation), f))
	}
	if c.LastPlan != nil {
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		if cmp.Or(json.NewEncoder(zip).Encode(c.LastPlan), zip.Close()) == nil && packed.Len() <= largestPlan {
			ops = append(ops, clientv3.OpPut(w.keys.lastPlan(c.Head.Job), packed.String()))
		}
	}
	return ops
}

// Failures returns the archive's failures of the jobs that have had a name, the oldest first.
func (s *Store) Failures(ctx context.Context, name string) ([]api.PastFailure, error) {
	kvs, err := s.oldestFirst(ctx, s.keys.failures(name))
	failures := make([]api.PastFailure, len(kvs))
	for i, kv := range kvs {
		err = cmp.Or(err, assign(&failures[i], kv))
	}
	return failures, err
}

// LastPlan returns the plan of the last job to finish under a name, or nil if the archive has none.
func (s *Store) LastPlan(ctx context.Context, name string) (plan *api.LastPlan, err error) {
	kvs, err := s.read(ctx, s.keys.lastPlan(name))
	if err != nil || kvs[0] == nil {
		return nil, err
	}
	unzip, err := gzip.NewReader(bytes.NewReader(kvs[0].Value))
	if err == nil {
		err = json.NewDecoder(unzip).Decode(&plan)
	}
	if err != nil {
		return nil, fmt.Errorf("the store's key %q is damaged: %w", kvs[0].Key, err)
	}
	return plan, nil
}

// TrimArchive deletes the oldest records that are past the archive's limits. It
// needs no fence, since whoever does it would delete the same ones.
func (s *Store) TrimArchive(ctx context.Context) error {
	kvs, err := s.oldestFirst(ctx, string(s.keys)+"archive/", clientv3.WithKeysOnly())
	var ops []clientv3.Op
	var plans, failures int
	byName := map[string]int{}
	for _, kv := range slices.Backward(kvs) {
		path, isFailure := strings.CutPrefix(string(kv.Key), s.keys.allFailures())
		switch name, _, _ := strings.Cut(path, "/"); {
		case !isFailure && plans < plansKept:
			plans++
		case isFailure && failures < failuresKept && byName[name] < failuresKeptEach:
			failures++
			byName[name]++
		default:
			ops = append(ops, deleteIfUnchanged(string(kv.Key), kv.ModRevision))
		}
	}
	for batch := range slices.Chunk(ops, removalsPer) {
		if _, err := s.txn(ctx, nil, batch); err != nil {
			return err
		}
	}
	return err
}

func (s *Store) oldestFirst(ctx context.Context, prefix string, options ...clientv3.OpOption) ([]*mvccpb.KeyValue, error) {
	options = append(options, clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByModRevision, clientv3.SortAscend))
	resp, err := s.txn(ctx, nil, then(clientv3.OpGet(prefix, options...)))
	if err != nil {
		return nil, err
	}
	return resp.Responses[0].GetResponseRange().GetKvs(), nil
}
