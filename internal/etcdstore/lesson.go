package etcdstore

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Lesson is what rank 0 has imported, and the place of its node in the plan.
type Lesson struct {
	api.Lesson
	Outline model.Outline `json:"outline"`
	Seat    model.Seat    `json:"seat"`
}

func (k keys) lesson(uid string) string { return k.run(uid) + "lesson" }

// Teach replaces a job's lesson, if the generation that it comes from is the current one.
func (s *Store) Teach(ctx context.Context, uid string, lesson Lesson) error {
	_, err := s.txn(ctx, when(s.current(Generation{uid, lesson.Outline.Generation})), then(put(s.keys.lesson(uid), lesson)))
	return err
}

// WatchLesson calls deliver with a job's lesson and each later one, until ctx ends or the watch breaks.
func (s *Store) WatchLesson(ctx context.Context, uid string, deliver func(*Lesson)) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	key := s.keys.lesson(uid)
	for changes := s.client.Watch(ctx, key, clientv3.WithFilterDelete()); ; {
		resp, err := s.txn(ctx, nil, then(clientv3.OpGet(key)))
		if err != nil {
			return err
		}
		if lesson, _ := decode[Lesson](got(resp, 0)); lesson != nil {
			deliver(lesson)
		}
		if change, open := <-changes; !open || change.Err() != nil {
			return errWatchClosed
		}
	}
}
