package launcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
)

// errClosing keeps the launchers of a script's next step from joining the host
// of the last one, which would wait for them while they waited for it.
var errClosing = errors.New("its job is over, and it is about to close")

// remindEvery spaces the news that a launcher has no coordinator for another reason than before.
const remindEvery = 30 * time.Second

// Coordinator is the part of api.Client that a launcher uses.
type Coordinator interface {
	Cluster(ctx context.Context) (api.Cluster, error)
	Jobs(ctx context.Context) ([]api.Job, error)
	Join(ctx context.Context, spec api.JobSpec) (api.Job, error)
}

// join tries until a coordinator has the job. Launchers start in any order, so
// finding nobody there is normal.
func (l *Launch) join(ctx context.Context, cfg *Config) (job api.Job, storeID string, err error) {
	expired := fmt.Errorf("no coordinator at %s within the join timeout of %v", l.Address, cfg.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, cfg.Timeout, expired)
	defer cancel()
	var cannotHost bool
	var announced string
	var announcedAt time.Time
	began := time.Now()
	err = await.Eagerly.Until(ctx, func() error {
		coordinator, err := l.Cluster.Reach(ctx)
		if cannotHost = err != nil && api.CodeOf(err) != api.CodeUnavailable; err == nil {
			job, storeID, err = l.tryJoin(ctx, coordinator)
		}
		return err
	}, func(err error) bool {
		again := api.Temporary(err) && !cannotHost
		if again && time.Since(began) >= quietWait && err.Error() != announced && time.Since(announcedAt) >= remindEvery {
			announced, announcedAt = err.Error(), time.Now()
			cfg.Logger.Info("waiting for the coordinator", "address", l.Address, "cause", err)
		}
		return again
	})
	switch {
	case errors.Is(err, expired) && l.Standing:
		err = fmt.Errorf("%w; check the address, and that coordd is running", err)
	case errors.Is(err, expired):
		err = fmt.Errorf("%w; check the address, that a launcher was started on that machine, and that no firewall blocks the port", err)
	}
	return job, storeID, err
}

func (l *Launch) tryJoin(ctx context.Context, coordinator Coordinator) (job api.Job, storeID string, err error) {
	cluster, err := coordinator.Cluster(ctx)
	if err != nil {
		return job, "", err
	}
	if !l.Standing {
		jobs, err := coordinator.Jobs(ctx)
		if err != nil {
			return job, "", err
		}
		if len(jobs) > 0 && !slices.ContainsFunc(jobs, func(job api.Job) bool { return !job.State.Over() }) {
			return job, "", errClosing
		}
	}
	job, err = coordinator.Join(ctx, l.Job)
	return job, cluster.StoreID, err
}
