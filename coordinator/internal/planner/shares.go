package planner

import (
	"encoding/json"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// largestTerms is the most that is copied into each node's share.
const largestTerms = 2 << 10

func smallTerms(spec *api.JobSpec) *model.Terms {
	terms := model.TermsOf(spec)
	if data, err := json.Marshal(terms); err != nil || len(data) > largestTerms {
		return nil
	}
	return terms
}

// laggingShares returns the share of each seat whose node has yet to be told what a head says.
func (c *cluster) laggingShares(head *model.Head, plan *model.Plan, terms *model.Terms) (changes []model.ShareChange) {
	if plan == nil {
		return nil
	}
	for i, seat := range plan.Seats {
		held := c.state.Nodes[seat.Node].Shares[head.UID]
		if held != nil && held.Generation == head.Generation && held.Ended == head.Ended &&
			(held.RollCall == head.RollCall || head.RollCall == 0) {
			continue
		}
		changes = append(slices.Grow(changes, len(plan.Seats)-i), model.ShareChange{Node: seat.Node, UID: head.UID, Share: &model.Share{
			Job: head.Job, UID: head.UID, Outline: head.Outline, NodeRank: i, Seat: seat, Pool: c.state.PoolOf(plan, i),
			First: c.state.FirstOfName(head), Terms: terms, Ended: head.Ended, RollCall: head.RollCall,
		}})
	}
	return changes
}

// releaseShares tells each node of the jobs that it is no longer in.
func (d *draft) releaseShares() {
	generations := map[string]int64{}
	for _, head := range d.state.Heads {
		generations[head.UID] = head.Generation
	}
	for _, change := range d.Jobs {
		if change.Head != nil {
			generations[change.Head.UID] = change.Head.Generation
		}
	}
	for _, n := range d.nodes {
		var out []string
		for uid := range n.Shares {
			if _, seated := d.usage.planOf(uid).NodeRank(n.ID); !seated {
				out = append(out, uid)
			}
		}
		slices.Sort(out)
		for _, uid := range out {
			change := model.ShareChange{Node: n.ID, UID: uid}
			switch share := *n.Shares[uid]; {
			case n.offer.Launcher != nil && n.standing == gone:
				// Nobody is left to let go of it, and the workers went with their launcher.
			case share.Released:
				continue
			default:
				share.Released, share.Terms, share.RollCall = true, nil, 0
				share.Generation = max(share.Generation, generations[uid])
				change.Share = &share
			}
			d.Shares = append(d.Shares, change)
		}
	}
}
