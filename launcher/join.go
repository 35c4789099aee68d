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

// quietWait is how long a wait lasts before it is worth a message.
const quietWait = 500 * time.Millisecond

// errClosing keeps the launchers of a script's next step from joining the host
// of the last one, which would wait for them while they waited for it.
var errClosing = errors.New("its job is over, and it is about to close")

// contact is a coordinator that has answered, and the job there.
type contact struct {
	coordinator Coordinator
	storeID     string
	job         api.Job
}

// join tries until a coordinator has the job. Launchers start in any order, so
// finding nobody there is normal.
func (cfg *Config) join(ctx context.Context, deadline time.Time) (contact, error) {
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	start, announced := time.Now(), false
	var cause error
	for {
		coordinator, err := cfg.Cluster.Reach(bounded)
		if err != nil {
			return contact{}, err
		}
		joined, err := cfg.tryJoin(bounded, coordinator)
		if err == nil || !passing(err) {
			return joined, err
		}
		if cause == nil || bounded.Err() == nil {
			cause = err
		}
		if !announced && time.Since(start) >= quietWait {
			announced = true
			cfg.Logger.Info("waiting for the coordinator", "address", cfg.Address, "cause", cause)
		}
		if !await.Sleep(bounded, retryDelay(time.Since(start))) {
			if ctx.Err() != nil {
				return contact{}, ctx.Err()
			}
			remedy := "check the address, and that a launcher was started on that machine"
			if cfg.Standing {
				remedy = "check the address, and that coordd is running"
			}
			return contact{}, fmt.Errorf("no coordinator at %s within the join timeout of %v: %w; %s", cfg.Address, cfg.JoinTimeout, cause, remedy)
		}
	}
}

func (cfg *Config) tryJoin(ctx context.Context, coordinator Coordinator) (contact, error) {
	cluster, err := coordinator.Cluster(ctx)
	if err != nil {
		return contact{}, err
	}
	if !cfg.Standing {
		jobs, err := coordinator.Jobs(ctx)
		if err != nil {
			return contact{}, err
		}
		if len(jobs) > 0 && !slices.ContainsFunc(jobs, func(job api.Job) bool { return !job.State.Over() }) {
			return contact{}, errClosing
		}
	}
	job, err := coordinator.Join(ctx, cfg.Job)
	return contact{coordinator: coordinator, storeID: cluster.StoreID, job: job}, err
}

// passing reports whether the same request may yet succeed.
func passing(err error) bool {
	switch api.CodeOf(err) {
	case "", api.CodeUnavailable, api.CodeWaiting, api.CodeInternal:
		return true
	default:
		return false
	}
}

// retryDelay is a fiftieth of the time waited so far, so that retrying adds
// little to any wait and a long one costs the network next to nothing.
func retryDelay(waited time.Duration) time.Duration {
	return min(max(waited/50, 10*time.Millisecond), time.Second)
}
