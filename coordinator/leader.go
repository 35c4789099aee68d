package coordinator

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/planner"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// After a step that wrote nothing, the leader rests for restFactor times as long as
	// it took, or as the one before took if that is less. A storm of registrations is thus
	// taken in batches, and one long step, such as a sweep, holds up nothing that follows it.
	restFactor  = 8
	longestRest = 200 * time.Millisecond
)

// errOutgrown ends a term whose lease has become too short for the cluster.
var errOutgrown = errors.New("the cluster has outgrown the leader's lease")

// stand offers to lead, and returns when the candidacy or the term fails.
func (s *Server) stand(ctx context.Context) error {
	for s.group != nil {
		// Raft has had to elect a leader already, and a second election would add a lease's length to every failover.
		if err := s.group.WhileLeading(ctx, s.campaign); err != nil {
			return err
		}
	}
	return s.campaign(ctx)
}

func (s *Server) campaign(ctx context.Context) error {
	for {
		lease := s.leaderLease()
		candidate := etcdstore.Candidate{Name: s.name, Gossip: s.gossip.Addr().String(), StoreID: s.storeID, TTL: lease, Elected: s.group != nil}
		err := s.store.Stand(ctx, candidate, func(ctx context.Context, term *etcdstore.Term) error { return s.lead(ctx, term, lease) })
		if !errors.Is(err, errOutgrown) {
			return err
		}
	}
}

// leaderLease can be shorter than a node's, since fencing makes a wrong guess
// safe. It grows with the cluster, whose storms can keep etcd from a renewal.
func (s *Server) leaderLease() time.Duration {
	var nodes int
	s.mirror.Read(func(state *model.State) { nodes = len(state.Nodes) })
	return max(3*time.Second, min(time.Duration(nodes)*time.Millisecond, s.cfg.FailureTimeout))
}

// lead plans for one term, which lasts as long as ctx.
func (s *Server) lead(ctx context.Context, term *etcdstore.Term, lease time.Duration) error {
	if err := s.mirror.Sync(ctx); err != nil {
		return err
	}
	s.cfg.Logger.Info("leading", "name", s.name)
	defer s.cfg.Logger.Info("no longer leading")
	pings := s.newPings()
	var duties sync.WaitGroup
	defer duties.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go pings.Run(ctx)
	monitor := s.startMonitor(ctx)
	if s.group != nil {
		duties.Go(func() { s.replicate(ctx, term) })
	}
	if !s.cfg.founder() {
		duties.Go(func() { s.claimEndpoint(ctx) })
	}

	plan := planner.New(s.cfg.planning, time.Now())
	var searches await.Broadcast
	var took, tookBefore time.Duration
	for first := true; ctx.Err() == nil; {
		if s.leaderLease() >= 2*lease {
			return errOutgrown
		}
		changed, searched, found := s.mirror.Changed(), searches.Next(), monitor.changed.Next()
		var decision planner.Decision
		began := time.Now()
		s.mirror.ReadTouched(func(state *model.State, touched model.Touched) {
			plan.Findings = monitor.take(&touched)
			touched.All, first = touched.All || first, false
			pings.track(state, &touched)
			decision = plan.Step(began, state, touched, pings.sighting)
		})
		pings.SetUrgent(decision.Ask)
		took, tookBefore = time.Since(began), took
		// Searches run beside the steps, so that a slow one holds up neither the mirror nor another job.
		for _, search := range decision.Searches {
			go func() {
				search.Run()
				searches.Notify()
			}()
		}
		for _, bug := range decision.Bugs {
			s.cfg.Logger.Error("cannot plan a job, which is left as it is; please report this", "name", bug.Job, "cause", bug.Cause, "stack", bug.Stack)
		}

		if !decision.Empty() {
			if err := s.commit(ctx, term, &decision.Changes); err != nil {
				return err
			}
			continue
		}
		select {
		case <-searched:
		case <-time.After(min(restFactor*min(took, tookBefore), longestRest)):
		case <-ctx.Done():
		}
		select {
		case <-searched:
		case <-changed:
		case <-found:
		case <-pings.Changed():
		case <-time.After(time.Until(decision.Wake)):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// commit writes a decision, and waits until the next step can see it.
func (s *Server) commit(ctx context.Context, term *etcdstore.Term, changes *model.Changes) error {
	defer s.archive(changes.Jobs)(ctx)
	revision, err := term.Commit(ctx, changes)
	if err != nil && !errors.Is(err, etcdstore.ErrStale) {
		return err
	}
	if err == nil {
		for _, change := range changes.Jobs {
			s.logEvents(change.Events)
		}
		s.logEvents(changes.Events)
		s.buryDead(ctx, changes.Verdicts)
	}
	return s.mirror.Reach(ctx, revision)
}

func (s *Server) logEvents(events []api.Event) {
	for _, event := range events {
		if event.Job != "" {
			s.cfg.Logger.Info("job", "name", event.Job, "generation", event.Generation, "event", event.Message)
		} else {
			s.cfg.Logger.Info("nodes", "names", event.Nodes, "event", event.Message)
		}
	}
}
