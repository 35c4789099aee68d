// Package workerapi serves the workers' routes, alike for agent and coordinator.
package workerapi

import (
	"context"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// Source is where the routes get their answers. Its errors are *api.Error.
type Source interface {
	// Current returns a job's current generation, or says why workers have none.
	Current(ctx context.Context, job api.JobRef) (*Generation, error)
	// Changed returns a channel that closes when Current may give a newer generation.
	Changed(job string) <-chan struct{}
	// Fetched notes that a worker has been given its assignment. It must not wait for the store.
	Fetched(part *workerenv.Part, localRank int)
	// LocalRank is etcdstore.Store's method of that name.
	LocalRank(ctx context.Context, g etcdstore.Generation, seat model.Seat, id string) (int, error)
	// Identify is etcdstore.Store's method of that name.
	Identify(ctx context.Context, job string) (uid string, err error)
	// Exit records a worker's end. job has its UID.
	Exit(ctx context.Context, job api.JobRef, exit api.Exit) error
}

// AnyRank is the rank of a request that names none.
const AnyRank = -1

// Generation is a plan that workers may be given.
type Generation struct {
	etcdstore.Generation
	Groups *groups.Map
	// Locate returns the part of the node with a name, or with a rank. Either
	// may be left out, as "" or AnyRank.
	Locate func(node string, rank int) (*workerenv.Part, error)
}

func noSuchRank(rank, world int) error {
	return api.Errorf(api.CodeInvalid, "there is no rank %d: the job's ranks are 0 to %d", rank, world-1)
}
