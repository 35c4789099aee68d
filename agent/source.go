package agent

import (
	"context"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerapi"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

const (
	// shareDelay is how long after a plan is published its shares may still be on their way.
	shareDelay = 250 * time.Millisecond
	// statusTimeout keeps a refusal prompt when etcd is away.
	statusTimeout = 2 * time.Second
)

// Current implements workerapi.Source. It answers from memory for a job that
// has ranks here, and turns to the store only to explain why another has none.
func (n *Node) Current(ctx context.Context, ref api.JobRef) (*workerapi.Generation, error) {
	if g, _ := n.held(ref); g != nil {
		return g, nil
	}
	if err := n.awaitingCheck(ref); err != nil {
		return nil, err
	}
	changed := n.changed.Next()
	job, err := n.jobStatus(ctx, ref)
	running := err == nil && (job.State == api.Running || job.State == api.Degraded)
	if g, ended := n.held(ref); g == nil && ended == 0 && running {
		select {
		case <-changed:
		case <-time.After(shareDelay):
		case <-ctx.Done():
		}
	}

	switch g, ended := n.held(ref); {
	case g != nil:
		return g, nil
	case ended != 0 && (job.State == api.Running || api.CodeOf(err) == api.CodeUnavailable):
		return nil, api.Errorf(api.CodeWaiting, "generation %d of job %s has ended, and the next has not reached this node", ended, ref.Name)
	case err != nil:
		return nil, err
	case ended != 0 || !running:
		return nil, model.NotRunning(job)
	}
	name := "this node"
	if offer := n.Snapshot().Offer; offer != nil {
		name = offer.Name
	}
	return nil, model.NoRanks(job, name)
}

// jobStatus reads the status of a job that has no ranks here. A node's workers
// ask together, and share one read.
func (n *Node) jobStatus(ctx context.Context, ref api.JobRef) (api.Job, error) {
	store, err := n.connected()
	if err != nil {
		return api.Job{}, err
	}
	status, err, _ := n.statuses.Do(ref.Name+"/"+ref.UID, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statusTimeout)
		defer cancel()
		return store.Job(ctx, ref)
	})
	return status.(api.Job), err
}

// held returns the generation of a job that workers may have, or else the number of one that has ended.
func (n *Node) held(ref api.JobRef) (current *workerapi.Generation, ended int64) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	switch h := n.find(ref); {
	case h == nil:
		return nil, 0
	case h.Share.Ended || n.failing(h):
		return nil, h.Share.Generation
	case n.withholds(h):
		return nil, 0
	default:
		return h.generation, 0
	}
}

// find returns the holding of a job, or nil. n.mu must be held.
func (n *Node) find(ref api.JobRef) *holding {
	for uid, h := range n.Holdings {
		if h.Share.Job == ref.Name && (ref.UID == "" || ref.UID == uid) {
			return h
		}
	}
	return nil
}

// Changed implements workerapi.Source.
func (n *Node) Changed(string) <-chan struct{} { return n.changed.Next() }

// Fetched implements workerapi.Source.
func (n *Node) Fetched(part *workerenv.Part, localRank int) { n.fetches.Note(part, localRank) }

// LocalRank implements workerapi.Source. Only an id's first request in a generation needs the store.
func (n *Node) LocalRank(ctx context.Context, g etcdstore.Generation, seat model.Seat, id string) (localRank int, err error) {
	var known bool
	n.mu.RLock()
	h := n.Holdings[g.UID]
	if h != nil && h.Share.Generation == g.Number {
		localRank, known = h.Workers[id]
	}
	n.mu.RUnlock()
	if known && localRank < seat.Ranks {
		return localRank, nil
	}

	store, err := n.connected()
	if err != nil {
		return 0, err
	}
	if localRank, err = store.LocalRank(ctx, g, seat, id); err != nil {
		return 0, err
	}
	defer n.awaitSaved()
	n.mu.Lock()
	defer n.mu.Unlock()
	if h := n.Holdings[g.UID]; h != nil && h.Share.Generation == g.Number {
		if h.Workers == nil {
			h.Workers = map[string]int{}
		}
		h.Workers[id] = localRank
		n.remember()
	}
	return localRank, nil
}

// Identify implements workerapi.Source. It needs no store for a name's first job, if that has ranks here.
func (n *Node) Identify(ctx context.Context, job string) (uid string, err error) {
	n.mu.RLock()
	if h := n.find(api.JobRef{Name: job}); h != nil && h.Share.First {
		uid = h.Share.UID
	}
	n.mu.RUnlock()
	if uid != "" {
		return uid, nil
	}
	store, err := n.connected()
	if err != nil {
		return "", err
	}
	return store.Identify(ctx, job)
}

// Jobs lists the jobs that have ranks here, as far as the node knows them.
func (n *Node) Jobs() []api.Job {
	n.mu.RLock()
	defer n.mu.RUnlock()
	jobs := make([]api.Job, 0, len(n.Holdings))
	for _, h := range n.Holdings {
		jobs = append(jobs, h.describe())
	}
	slices.SortFunc(jobs, func(a, b api.Job) int { return hostlist.Compare(a.Name, b.Name) })
	return jobs
}

// describe is the job as far as its share tells, which is all that an agent knows while etcd is away.
func (h *holding) describe() api.Job {
	s := &h.Share
	job := api.Job{
		Name: s.Job, UID: s.UID, State: api.Running, Reason: "this node has ranks in it",
		Spec:       api.JobSpec{Name: s.Job, Layout: s.Terms.Layout, Framework: s.Terms.Framework},
		Generation: s.Generation, WorldSize: s.WorldSize, Nodes: s.Nodes, Restarts: s.Restarts,
	}
	if s.Ended {
		job.State, job.Reason = api.Waiting, "its generation has ended"
	}
	return job
}
