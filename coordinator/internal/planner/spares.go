package planner

import (
	"slices"

	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// mostSpares bounds the list of a launchers' job, whose every extra launcher is a spare.
const mostSpares = 1024

// holdSpares keeps the spares that are still fit, and adds the nearest free nodes up to the number wanted.
func (j *jobStep) holdSpares() {
	want := j.spec.Spares
	if j.job.Launched {
		want = mostSpares
	}
	var spares []model.Seat
	for _, spare := range j.head.Spares {
		if _, seated := j.current.NodeRank(spare.Node); !seated && j.stillSpare(spare) {
			spares = append(spares, spare)
		}
	}
	if len(spares) < want {
		others := slices.DeleteFunc(j.selected(), func(n *node) bool { return isSpare(spares, n.ID) })
		free := j.bigEnough(j.naturalSeats(j.candidates(others)))
		if len(free) > want-len(spares) {
			free = pick(free, placement.ByNearness(j.places(j.current.Seats), j.places(free)))[:want-len(spares)]
		}
		j.claim(free)
		spares = append(spares, free...)
	}
	j.head.Spares = spares
}

// bigEnough keeps the seats that could replace any member or, if there are none, some member.
func (j *jobStep) bigEnough(free []model.Seat) []model.Seat {
	if j.job.Launched {
		return free
	}
	byDevices := func(a, b model.Seat) int { return len(a.Devices) - len(b.Devices) }
	least := slices.MaxFunc(j.current.Seats, byDevices)
	if len(free) == 0 || byDevices(slices.MaxFunc(free, byDevices), least) < 0 {
		least = slices.MinFunc(j.current.Seats, byDevices)
	}
	return slices.DeleteFunc(free, func(seat model.Seat) bool { return byDevices(seat, least) < 0 })
}

func (j *jobStep) stillSpare(spare model.Seat) bool {
	n := j.byID[spare.Node]
	if n == nil || n.Status.Offer != spare.Offer || j.bar(n) != "" {
		return false
	}
	return !slices.ContainsFunc(spare.Devices, func(position int) bool {
		health := n.Status.Condition(position).Health
		return health == device.Failed || health == device.Busy && !j.spec.AllowBusy
	})
}

func isSpare(spares []model.Seat, id string) bool {
	return slices.ContainsFunc(spares, func(spare model.Seat) bool { return spare.Node == id })
}
