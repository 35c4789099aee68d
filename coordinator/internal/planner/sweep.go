package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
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

// sweep removes what nothing needs any more. The store must be up to date with the step.
func (d *draft) sweep() {
	finished := slices.DeleteFunc(oldestFirst(maps.Values(d.state.Jobs)), func(job *model.Job) bool { return live(d.state, job.Spec.Name, job.UID) })
	slices.SortStableFunc(finished, func(a, b *model.Job) int {
		return cmp.Compare(d.state.Heads[a.Spec.Name].Revision, d.state.Heads[b.Spec.Name].Revision)
	})
	d.Expired = finished[:max(len(finished)-finishedKept, 0)]
	d.OldEvents = d.state.OldEvents()

	seated, used := map[string]bool{}, map[string]bool{}
	for _, head := range d.state.Heads {
		for _, seat := range heldSeats(head, d.state.Plan(head.UID)) {
			seated[seat.Node], used[seat.Offer] = true, true
		}
	}
	for _, n := range d.nodes {
		used[n.Status.Offer] = true
		for _, share := range n.Shares {
			used[share.Seat.Offer] = true
		}
		if !n.Alive && !seated[n.ID] && d.forgettable(n) {
			d.Forget = append(d.Forget, model.Removal{Node: n.ID, StatusRevision: n.StatusRevision})
		}
	}
	for hash, offer := range d.state.Offers {
		if used[hash] {
			continue
		}
		removal := model.Removal{Node: offer.NodeID(), Offer: hash}
		if n := d.state.Nodes[removal.Node]; n != nil {
			removal.StatusRevision = n.StatusRevision
		}
		d.Offers = append(d.Offers, removal)
	}
	slices.SortFunc(d.Offers, func(a, b model.Removal) int { return cmp.Compare(a.Offer, b.Offer) })
}

func (c *cluster) forgettable(n *node) bool {
	lost := n.liveness.away() && n.Verdict.State == api.Lost
	if l := n.offer.Launcher; l != nil {
		return n.liveness == gone && len(n.Shares) == 0 || lost && !live(c.state, l.Job, l.UID)
	}
	return lost && !n.drained && c.now.Sub(n.Verdict.LastLoss) > forgetAfter
}

// live reports whether the job with a name and a uid exists and is not over.
func live(state *model.State, name, uid string) bool {
	job, head := state.Jobs[name], state.Heads[name]
	return job != nil && job.UID == uid && (head == nil || head.UID != uid || !head.State.Over())
}
