package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// publish completes seats and makes them the job's next generation.
// With an error, which says what it is waiting for, it returns o as it was.
func (j *job) publish(o outcome, kind device.Kind, seats []model.Seat, why string) (outcome, error) {
	world := number(seats)
	if world > api.MaxRanks {
		return o, fmt.Errorf("its nodes add up to %d ranks, and the limit is %d: set procs_per_node", world, api.MaxRanks)
	}
	if j.Spec.Framework == api.Paddle {
		if err := j.usage.fillPorts(seats); err != nil {
			return o, err
		}
	}
	port, orders, err := j.usage.masterPort(j.node(seats[0].Node), append([]int{j.head.MasterPort}, seats[0].Ports...))
	if err != nil {
		return o, err
	}
	pinged := true
	for i := range seats {
		n := j.node(seats[i].Node)
		seats[i].Visible, pinged = j.visible(&seats[i], n), pinged && j.pinged(n)
	}
	numberRoles(j.state, seats)
	plan, err := model.NewPlan(seats)
	if err != nil {
		return o, err
	}

	h := &o.head
	h.Outline = model.Outline{
		Generation: lastNumber(h) + 1, WorldSize: world, Nodes: len(seats), Kind: kind,
		MasterAddr: j.state.Offers[seats[0].Offer].Address, MasterPort: port, Restarts: h.Failures,
	}
	h.Renews = j.renewal(plan)
	h.State, h.Reason, h.Pinged, h.Streak.Began = api.Running, size(h), pinged, j.now.UTC()
	h.Ended, h.Moving, h.RollCall, h.Cause, h.Absent, h.Arrived, h.Floor, h.RestartAt = false, false, 0, "", nil, "", 0, time.Time{}
	if j.Launched {
		h.Commands, h.Unfit = commandsOf(j.state, seats), ""
	}
	h.Spares = j.spares(h, plan)
	o.plan, o.orders = plan, orders
	o.timers.lastCall, o.timers.graceUntil, o.timers.sharesDue = time.Time{}, time.Time{}, time.Time{}
	o = o.record(api.EventGeneration, hostlist.Brief(names(seats)), why+": "+h.Reason)
	o.events[len(o.events)-1].Timing = j.timing(o.timers.recovery)
	return o, nil
}

// number gives seats consecutive ranks, and returns how many that makes.
func number(seats []model.Seat) (world int) {
	for i := range seats {
		seats[i].First = world
		world += seats[i].Ranks
	}
	return world
}

// visible lists the devices that a launcher's workers see beside their own: all
// that the user left in view and that can share their mask, unless they have
// failed or another job holds them.
func (j *job) visible(seat *model.Seat, n *node) (positions []int) {
	if n.offer.Launcher == nil || len(seat.Devices) == 0 {
		return nil
	}
	offer := j.state.Offers[seat.Offer]
	own := offer.Devices[seat.Devices[0]]
	for position, d := range offer.Devices {
		if d.Kind != own.Kind || d.Vendor != own.Vendor || d.Alone() || own.Alone() || slices.Contains(seat.Devices, position) {
			continue
		}
		// A status speaks of the node's latest offer, which the seat's need not be.
		if latest := j.relocate(seat.Offer, []int{position}, n)[0]; latest < 0 || n.Status.Condition(latest).Health == device.Failed {
			continue
		}
		if claim := j.usage.rival(j.UID, n.ID, identityOf(offer, position)); claim == nil || claim.UID == j.UID {
			positions = append(positions, position)
		}
	}
	return positions
}
