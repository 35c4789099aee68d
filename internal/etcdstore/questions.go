package etcdstore

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
)

func (k keys) question(job string) string { return string(k) + "questions/" + job }

// Ask shows a question to whoever is watching a job's questions. A watch sees
// every write, so one key serves them all, and it need not stay.
func (s *Store) Ask(ctx context.Context, job string, question api.Question) error {
	key := s.keys.question(job)
	if _, err := s.txn(ctx, nil, then(put(key, question))); err != nil {
		return err
	}
	_, _ = s.txn(context.WithoutCancel(ctx), nil, then(clientv3.OpDelete(key))) // nothing reads one that is left
	return nil
}

// WatchQuestions calls deliver with each question that is put to a job from now on, until ctx ends or the watch breaks.
func (s *Store) WatchQuestions(ctx context.Context, job string, deliver func(*api.Question)) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for resp := range s.client.Watch(ctx, s.keys.question(job), clientv3.WithFilterDelete()) {
		if err := resp.Err(); err != nil {
			return unavailable(err)
		}
		for _, event := range resp.Events {
			if question, _ := decode[api.Question](event.Kv); question != nil {
				deliver(question)
			}
		}
	}
	return errWatchClosed
}
