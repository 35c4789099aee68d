package planner

import (
	"fmt"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// publish makes seats the job's next generation. Its error says what it is waiting for.
func (j *jobStep) publish(seats []model.Seat, why string) error {
	world := number(seats)
	if world > api.MaxRanks {
		return fmt.Errorf("its nodes add up to %d ranks, and the limit is %d: set procs_per_node", world, api.MaxRanks)
	}
	if j.spec.Framework == api.Paddle {
		if err := j.giveRanksPorts(seats); err != nil {
			return err
		}
	}
	plan, err := model.NewPlan(seats)
	if err != nil {
		return err
	}
	master := j.byID[seats[0].Node]
	port, err := j.spendPort(master, seats[0].Ports)
	if err != nil {
		return err
	}

	h := &j.head
	h.Pinged = true
	for i, seat := range seats {
		seats[i].Visible = j.visible(seat)
		h.Pinged = h.Pinged && j.pinged(j.byID[seat.Node])
	}
	h.Commands, h.Streak.Began, h.RestartAt = commandsOf(j.state, seats), j.now.UTC(), time.Time{}
	h.Outline = model.Outline{
		Generation: max(h.Generation, h.Floor) + 1, WorldSize: world, Nodes: len(seats), Kind: j.kind,
		MasterAddr: j.state.Offers[seats[0].Offer].Address, MasterPort: port, Restarts: h.Failures,
	}
	h.State, h.Reason = api.Running, running(h)
	h.Ended, h.RollCall, h.Cause, h.Absent, h.Arrived, h.Floor = false, 0, "", nil, "", 0
	j.lastCall, j.graceUntil = time.Time{}, time.Time{}
	j.change.Plan, j.change.Orders = plan, &model.OrdersChange{Node: master.ID, Orders: master.orders}
	j.record(api.EventGeneration, hostlist.Brief(names(seats)), why+": "+h.Reason)

	j.current = plan
	j.claim(seats)
	j.holdSpares()
	return nil
}

// number gives seats consecutive ranks, and returns how many that makes.
func number(seats []model.Seat) (world int) {
	for i := range seats {
		seats[i].First = world
		world += seats[i].Ranks
	}
	return world
}

// claim keeps seats' devices from whatever else this step plans.
func (j *jobStep) claim(seats []model.Seat) {
	if len(seats) > 0 && (len(j.state.Jobs) > 1 || j.spec.Spares > 0) {
		j.allClaims().hold(&j.head, seats)
	}
}

func running(h *model.Head) string {
	return fmt.Sprintf("%s on %s", count(h.WorldSize, "rank"), count(h.Nodes, "node"))
}
