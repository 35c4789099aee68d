package planner

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Bug is a failure of the planner itself on one job: a panic, or a decision that would break a promise.
type Bug struct {
	Job, Cause, Stack string
}

// contain turns f's error or panic into a Bug. The state that caused a panic would
// otherwise kill every coordinator in turn, and each one's etcd member with it.
func contain(job string, f func() error) (bug *Bug) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Bug:
			bug = cause
		default:
			bug = &Bug{Job: job, Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		}
	}()
	if err := f(); err != nil {
		return &Bug{Job: job, Cause: err.Error()}
	}
	return nil
}

// containedStep is step, but on a bug it changes nothing except the job's reason.
func (j *job) containedStep() (o outcome) {
	bug := contain(j.Spec.Name, func() (err error) {
		o, err = j.step()
		return err
	})
	if bug != nil {
		o = j.unchanged()
		o.head.Reason = "the coordinator cannot plan this job (" + brief(bug.Cause) + "): report this with coordd's log, and delete the job if it lasts"
		o.write, o.bug = j.worthWriting(o), bug
	}
	return o
}

// checkPromises is the last look at an outcome. It knows nothing of how that was reached.
func (j *job) checkPromises(o outcome) error {
	if o.plan == nil {
		if o.head.Outline != j.head.Outline {
			return fmt.Errorf("one content: generation %d would change", j.head.Generation)
		}
		return nil
	}
	fewest, most := j.Spec.Size()
	nodes, last := len(o.plan.Seats), o.plan.Seats[len(o.plan.Seats)-1]
	switch world := last.First + last.Ranks; {
	case world != o.head.WorldSize || nodes != o.head.Nodes || nodes < fewest || nodes > most || !j.Spec.Fits(world):
		return fmt.Errorf("one content: a plan of %d ranks on %s does not fit the job", world, count(nodes, "node"))
	case o.head.Generation <= j.latestSeen(o.members):
		return fmt.Errorf("never backward: generation %d would follow %d", o.head.Generation, j.latestSeen(o.members))
	}
	return cmp.Or(j.checkStableRanks(o.plan, fewest < most), j.checkOneHolder(o.plan))
}

// checkStableRanks lets survivors move only in an elastic job, and there only in their order.
// A survivor may give up no device that is well.
func (j *job) checkStableRanks(plan *model.Plan, elastic bool) error {
	if j.plan == nil {
		return nil
	}
	previous := -1
	for i, seat := range plan.Seats {
		was, survivor := j.plan.NodeRank(seat.Node)
		if !elastic && (seat.Ranks != j.plan.Seats[i].Ranks || survivor && was != i) || survivor && (was < previous || seat.Ranks != j.plan.Seats[was].Ranks) {
			return fmt.Errorf("stable ranks: %s would move to ranks from %d", model.NodeName(seat.Node), seat.First)
		}
		if !survivor {
			continue
		}
		previous = was
		for k, position := range j.plan.Seats[was].Devices {
			if seat.Offer == j.plan.Seats[was].Offer && seat.Devices[k] != position && j.node(seat.Node).Status.Condition(position).Health == device.Free {
				return fmt.Errorf("stable ranks: %s would change its devices", model.NodeName(seat.Node))
			}
		}
	}
	return nil
}

// checkOneHolder looks at the devices that a plan gives out anew. The others are claimed by the job already.
func (j *job) checkOneHolder(plan *model.Plan) error {
	changed := j.newSeats(plan)
	given := make(map[string]struct{}, len(changed)*len(plan.Seats[0].Devices))
	for _, i := range changed {
		seat := &plan.Seats[i]
		offer := j.state.Offers[seat.Offer]
		for _, position := range seat.Devices {
			identity, before := identityOf(offer, position), len(given)
			if given[identity] = struct{}{}; len(given) == before || j.usage.rival(j.UID, seat.Node, identity) != nil {
				return fmt.Errorf("one holder: %s would get the device %s, which has one", offer.Name, identity)
			}
		}
	}
	return nil
}

// newSeats lists the node ranks in a plan whose devices are not as in the job's current one.
func (j *job) newSeats(plan *model.Plan) []int {
	nodeRanks := make([]int, 0, len(plan.Seats))
	for i, seat := range plan.Seats {
		at, survivor := j.plan.NodeRank(seat.Node)
		if !survivor || seat.Offer != j.plan.Seats[at].Offer || !slices.Equal(seat.Devices, j.plan.Seats[at].Devices) {
			nodeRanks = append(nodeRanks, i)
		}
	}
	return nodeRanks
}
