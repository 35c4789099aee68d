package launcher

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
)

// pollWait is short because a host that loses power closes no connection, and
// only a late answer shows that it is gone.
const pollWait = 3 * time.Second

var errOtherStore = errors.New("a coordinator with another store answers there now")

// news is one thing learnt from the coordinator. Exactly one field is set.
type news struct {
	job *api.Job
	// lost says why the coordinator counts as lost. A later job takes that back.
	lost error
	// gone is the coordinator's word that the job has been deleted or replaced.
	gone error
}

// watch sends news of the job until it is over or gone, or ctx ends.
func (cfg *Config) watch(ctx context.Context, c contact, out chan<- news) {
	send := func(n news) {
		select {
		case out <- n:
		case <-ctx.Done():
		}
	}
	var failingSince time.Time
	for job, wait := c.job, pollWait; !job.State.Over(); {
		next, err := cfg.poll(ctx, c, job, wait)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			job, wait, failingSince = next, pollWait, time.Time{}
			send(news{job: &next})
			continue
		}
		if missing(err) {
			send(news{gone: err})
			return
		}
		if failingSince.IsZero() {
			failingSince, wait = time.Now(), 0
		}
		certain := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errOtherStore) || !passing(err)
		if certain || time.Since(failingSince) >= cfg.ReadTimeout {
			send(news{lost: err})
		}
		await.Sleep(ctx, retryDelay(time.Since(failingSince)))
	}
}

func (cfg *Config) poll(ctx context.Context, c contact, job api.Job, wait time.Duration) (api.Job, error) {
	// A standing service may have several coordinators, and the client needs time to try each.
	if !cfg.Standing {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait+cfg.ReadTimeout)
		defer cancel()
	}
	next, err := c.coordinator.AwaitJob(ctx, api.JobRef{Name: job.Name, UID: job.UID}, job.Revision, wait)
	if !missing(err) {
		return next, err
	}
	// Only the store that had the job can say that it has been deleted.
	cluster, clusterErr := c.coordinator.Cluster(ctx)
	switch {
	case clusterErr != nil:
		return next, clusterErr
	case cluster.StoreID != c.storeID:
		return next, errOtherStore
	}
	return next, err
}

func missing(err error) bool {
	code := api.CodeOf(err)
	return code == api.CodeNotFound || code == api.CodeGone
}
