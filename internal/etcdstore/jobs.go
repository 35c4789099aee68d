package etcdstore

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Job reads a job's status. It refuses as model.Match does.
func (s *Store) Job(ctx context.Context, ref api.JobRef) (api.Job, error) {
	kvs, err := s.read(ctx, s.keys.job(ref.Name), s.keys.head(ref.Name))
	if err != nil {
		return api.Job{}, err
	}
	job, err := decode[model.Job](kvs[0])
	if err != nil {
		return api.Job{}, err
	}
	if err := model.Match(job, ref); err != nil {
		return api.Job{}, err
	}
	head, err := decode[model.Head](kvs[1])
	return job.Describe(head), err
}

// Identify returns the uid of the job that a request means by a name and a
// generation. Every job counts its generations from 1, so once a name has been
// used again, only the caller can say which job it means, and Identify refuses.
func (s *Store) Identify(ctx context.Context, name string) (uid string, err error) {
	kvs, err := s.read(ctx, s.keys.job(name))
	if err != nil {
		return "", err
	}
	switch job, err := decode[model.Job](kvs[0]); {
	case err != nil:
		return "", err
	case job == nil:
		return "", model.Match(nil, api.JobRef{Name: name})
	case job.Reused:
		return "", api.Errorf(api.CodeConflict, "the name %s has been used before, so this request could be about an earlier job: "+
			"add uid=UID, which a worker has in its assignment and in COORD_JOB_UID", name)
	default:
		return job.UID, nil
	}
}

// PutJob stores a job in place of previous, which is nil if the name is free. It
// returns false, having done nothing, if another writer has got there first.
func (s *Store) PutJob(ctx context.Context, job, previous *model.Job) (bool, error) {
	name := job.Spec.Name
	use, err := s.useName(ctx, name)
	if err != nil {
		return false, err
	}
	record := *job
	record.Reused = use.again || previous != nil
	resp, err := s.txn(ctx, when(s.sameJob(name, previous), use.condition), then(put(s.keys.job(name), record), use.record))
	return err == nil && resp.Succeeded, err
}

// DeleteJob removes a job, unless its name has changed hands meanwhile.
// The leader then releases its nodes.
func (s *Store) DeleteJob(ctx context.Context, job *model.Job) error {
	for {
		use, err := s.useName(ctx, job.Spec.Name) // a store may have jobs that are older than its record of names
		if err != nil {
			return err
		}
		resp, err := s.txn(ctx, when(use.condition), then(deleteIfUnchanged(s.keys.job(job.Spec.Name), job.Revision), use.record))
		if err != nil || resp.Succeeded {
			return err
		}
	}
}

// sameJob holds while a name means job, or means nothing if job is nil.
func (s *Store) sameJob(name string, job *model.Job) clientv3.Cmp {
	if job == nil {
		return absent(s.keys.job(name))
	}
	return unchanged(s.keys.job(name), job.Revision)
}
