package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

// These keep a store that runs for months bounded.
const (
	sweepInterval = 10 * time.Second
	// A lost daemon node is remembered for forgetAfter, unless it is drained or in a plan.
	forgetAfter = 7 * 24 * time.Hour
	// finishedKept is how many finished jobs stay to be looked at.
	finishedKept = 200
)

// sweep removes what nothing needs any more.
func (s *step) sweep() {
	if s.until(s.swept.Add(sweepInterval)) || !s.Empty() {
		return
	}
	s.swept = s.now
	s.until(s.now.Add(sweepInterval))

	live, seated, used := map[string]bool{}, map[string]bool{}, map[string]bool{}
	var finished []*model.Job
	for _, job := range oldestFirst(s.state.Jobs) {
		if head := s.state.Heads[job.Spec.Name]; head != nil && head.UID == job.UID && head.State.Over() {
			finished = append(finished, job)
		} else {
			live[job.UID] = true
		}
	}
	slices.SortStableFunc(finished, func(a, b *model.Job) int {
		return cmp.Compare(s.state.Heads[a.Spec.Name].Revision, s.state.Heads[b.Spec.Name].Revision)
	})
	s.Expired = finished[:max(len(finished)-finishedKept, 0)]
	s.OldEvents = s.state.OldEvents()
	maps.DeleteFunc(s.jobs, func(uid string, _ *jobMemory) bool { return !live[uid] })

	for _, head := range s.state.Heads {
		seats := head.Spares
		if plan := s.state.Plan(head.UID); plan != nil {
			seats = slices.Concat(seats, plan.Seats)
		}
		for _, seat := range seats {
			seated[seat.Node], used[seat.Offer] = true, true
		}
	}
	for _, n := range s.nodes {
		used[n.Status.Offer] = true
		for _, share := range n.Shares {
			used[share.Seat.Offer] = true
		}
		if !n.Alive && !seated[n.ID] && s.forgettable(n, live) {
			s.Forget = append(s.Forget, model.Removal{Node: n.ID, StatusRevision: n.StatusRevision})
		}
	}
	for hash, offer := range s.state.Offers {
		if used[hash] {
			continue
		}
		removal := model.Removal{Node: offer.NodeID(), Offer: hash}
		if n := s.state.Nodes[removal.Node]; n != nil {
			removal.StatusRevision = n.StatusRevision
		}
		s.Offers = append(s.Offers, removal)
	}
}

func (s *step) forgettable(n *node, liveJobs map[string]bool) bool {
	if launcher := n.offer.Launcher; launcher != nil {
		return n.standing == gone && len(n.Shares) == 0 || n.lost() && !liveJobs[launcher.UID]
	}
	return n.lost() && !n.drained && s.now.Sub(n.Verdict.LastLoss) > forgetAfter
}
