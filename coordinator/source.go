package coordinator

import (
	"context"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// source answers the workers' routes for any node. It implements workerapi.Source.
type source struct{ *Server }

func (s source) Current(ctx context.Context, ref api.JobRef) (*workerapi.Generation, error) {
	var v *view
	var job *model.Job
	var head *model.Head
	err := s.read(ctx, func(state *model.State) (err error) {
		if v, err = s.view(state, ref); err != nil {
			return err
		}
		job, head = v.job, state.Heads[ref.Name]
		if head.Ended || state.Runs[job.UID].Stop != nil {
			return api.Errorf(api.CodeWaiting, "generation %d of job %s has ended, and the next has not begun: %s", head.Generation, ref.Name, head.Reason)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	locate := func(node string, rank int) (*workerenv.Part, error) {
		id := node
		if job.Launched {
			id = model.LauncherID(node, job.UID)
		}
		nodeRank, seated := v.plan.NodeRank(id)
		switch {
		case node == "" && rank == workerapi.AnyRank:
			return nil, api.Errorf(api.CodeInvalid, "a coordinator must be told whose local rank is meant: add node=NAME")
		case node == "":
			nodeRank = v.plan.Holder(rank)
		case !seated:
			return nil, model.NoRanks(job.Describe(head), node)
		case rank != workerapi.AnyRank && v.plan.Holder(rank) != nodeRank:
			return nil, api.Errorf(api.CodeInvalid, "rank %d is not on %s", rank, node)
		}
		return new(v.part(nodeRank)), nil
	}
	return &workerapi.Generation{
		Generation: etcdstore.Generation{UID: job.UID, Number: head.Generation}, Groups: v.groups, Locate: locate,
	}, nil
}

func (s source) Changed(job string) <-chan struct{} { return s.mirror.JobChanged(job) }

func (s source) Fetched(part *workerenv.Part, localRank int) { s.fetches.Note(part, localRank) }

func (s source) LocalRank(ctx context.Context, g etcdstore.Generation, seat model.Seat, id string) (int, error) {
	return s.store.LocalRank(ctx, g, seat, id)
}

func (s source) Identify(ctx context.Context, job string) (string, error) {
	return s.store.Identify(ctx, job)
}

func (s source) Exit(ctx context.Context, ref api.JobRef, exit api.Exit) error {
	var job api.Job
	err := s.read(ctx, func(state *model.State) (err error) {
		job, err = describeJob(state, ref)
		return err
	})
	if err != nil {
		return err
	}
	news, err := workerapi.CheckExit(job, &exit)
	if news {
		_, err = s.store.Exit(ctx, job.UID, exit)
	}
	return err
}
