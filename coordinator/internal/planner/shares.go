package planner

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// largestTerms is the most that is copied into each node's share.
	largestTerms = 2 << 10
	// mostExceptions keeps a renewal, which every member receives, small.
	mostExceptions = 64
	// A share that the head covers waits for longer than a restart of its job should take.
	shareDelay        = time.Second
	shareDelayPerNode = time.Millisecond
)

func smallTerms(spec *api.JobSpec) *model.Terms {
	terms := model.TermsOf(spec)
	if data, err := json.Marshal(terms); err != nil || len(data) > largestTerms {
		return nil
	}
	return terms
}

// deliver gives an outcome the shares to write for a head and its plan, which may be nil.
//
// A restart would write every member's share twice, and in a large job that is most
// of its time. But a supervised node watches the head, which tells it the same unless
// its seat has changed. So its share can wait until the restart is over. It is still
// written, for a node whose watch has broken, and so that the next restart can renew it.
func (j *job) deliver(o outcome, head *model.Head, plan *model.Plan) outcome {
	due := cmp.Or(o.timers.sharesDue, j.now.Add(shareDelay+time.Duration(head.Nodes)*shareDelayPerNode))
	patient := head.Nodes > j.SmallJob && j.now.Before(due)
	o.timers.sharesDue = time.Time{}
	o.shares = j.laggingShares(head, plan, j.terms, func(n *node, held *model.Share) bool {
		canWait := patient && n.liveness == present && n.Status.Supervised && head.Covers(held)
		if canWait {
			o.timers.sharesDue = due
		}
		return canWait
	})
	return o
}

// renewal compares a new plan with the job's current one. Nodes whose workers may
// still be running get none, so that they never hear of the next generation late.
func (j *job) renewal(plan *model.Plan) model.Renewal {
	if !j.head.Ended || len(plan.Seats) != len(j.plan.Seats) {
		return model.Renewal{}
	}
	renewal := model.Renewal{Of: j.head.Generation}
	for i := range plan.Seats {
		if !reflect.DeepEqual(&plan.Seats[i], &j.plan.Seats[i]) || j.state.PoolOf(plan, i) != j.state.PoolOf(j.plan, i) {
			if renewal.Except = append(renewal.Except, i); len(renewal.Except) > mostExceptions {
				return model.Renewal{}
			}
		}
	}
	return renewal
}

// laggingShares returns the share of each seat whose node has yet to be sent what a head
// says, except where canWait, if there is one, says otherwise of the share that it has.
func (c *cluster) laggingShares(head *model.Head, plan *model.Plan, terms *model.Terms, canWait func(*node, *model.Share) bool) (changes []model.ShareChange) {
	if plan == nil {
		return nil
	}
	for i, seat := range plan.Seats {
		n := c.node(seat.Node)
		held := n.Shares[head.UID]
		current := held != nil && held.Generation == head.Generation && held.Ended == head.Ended &&
			(held.RollCall == head.RollCall || head.RollCall == 0)
		if current || canWait != nil && canWait(n, held) {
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
	generations := map[string]int64{} // that this step writes
	for _, change := range d.Jobs {
		if change.Head != nil {
			generations[change.Head.UID] = change.Head.Generation
		}
	}
	for _, n := range d.judged {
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
			case n.offer.Launcher != nil && n.liveness == gone:
				// Nobody is left to let go of it, and the workers went with their launcher.
			case share.Released:
				continue
			default:
				share.Released, share.Terms, share.RollCall = true, nil, 0
				share.Generation = max(share.Generation, generations[uid])
				if head := d.state.Heads[share.Job]; head != nil && head.UID == uid {
					share.Generation = max(share.Generation, head.Generation)
				}
				change.Share = &share
			}
			d.Shares = append(d.Shares, change)
		}
	}
}
