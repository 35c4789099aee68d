package planner

import (
	"slices"

	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// mostSpares bounds the list of a launchers' job, whose every extra launcher is a spare.
const mostSpares = 1024

// spares returns a head's spares that are still fit beside a plan, and the nearest free nodes up to the number wanted.
func (j *job) spares(head *model.Head, plan *model.Plan) (spares []model.Seat) {
	want := j.Spec.Spares
	if j.Launched {
		want = mostSpares
	}
	d := j.demand(head, head.Kind, plan)
	for _, spare := range head.Spares {
		if _, seated := plan.NodeRank(spare.Node); !seated && d.stillSpare(spare) {
			spares = append(spares, spare)
		}
	}
	if len(spares) >= want {
		return spares
	}
	others := slices.DeleteFunc(j.outsiders(plan), func(n *node) bool { return isSpare(spares, n.ID) })
	taken := takenDevices{}
	if len(others) > 0 && plan != j.plan { // the claims lack what a new plan gives out
		for _, seat := range pick(plan.Seats, j.newSeats(plan)) {
			taken.add(j.node(seat.Node), seat.Devices)
		}
	}
	free := d.seats(fewestDegraded(fit(d.candidates(others, taken)), want-len(spares)))
	if !j.Launched {
		free = bigEnough(free, plan)
	}
	if want -= len(spares); len(free) > want {
		free = pick(free, placement.ByNearness(j.Places(j.state, plan.Seats), j.Places(j.state, free))[:want])
	}
	return append(spares, free...)
}

// bigEnough keeps the seats that could replace any member or, if there are none, some member.
func bigEnough(free []model.Seat, plan *model.Plan) []model.Seat {
	byDevices := func(a, b model.Seat) int { return len(a.Devices) - len(b.Devices) }
	least := slices.MaxFunc(plan.Seats, byDevices)
	if len(free) == 0 || byDevices(slices.MaxFunc(free, byDevices), least) < 0 {
		least = slices.MinFunc(plan.Seats, byDevices)
	}
	return slices.DeleteFunc(free, func(seat model.Seat) bool { return byDevices(seat, least) < 0 })
}

func (d *demand) stillSpare(spare model.Seat) bool {
	n := d.node(spare.Node)
	if n == nil || n.Status.Offer != spare.Offer || d.bar(n) != (reason{}) {
		return false
	}
	return !slices.ContainsFunc(spare.Devices, func(position int) bool {
		health := n.Status.Condition(position).Health
		return health == device.Failed || health == device.Busy && !d.Spec.AllowBusy
	})
}

func isSpare(spares []model.Seat, id string) bool {
	return slices.ContainsFunc(spares, func(spare model.Seat) bool { return spare.Node == id })
}
