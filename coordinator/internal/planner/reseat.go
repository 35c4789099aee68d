package planner

import (
	"fmt"
	"slices"

	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// seating is a plan in the making: the seats so far, the node ranks among them
// whose nodes must leave, and the nodes to choose from.
type seating struct {
	seats []model.Seat
	gaps  []int
	free  []candidate
}

// reseat finds the next generation's seats, and says how they came about.
// It keeps the job's size if it can.
func (j *job) reseat(o outcome) (seats []model.Seat, how string, err error) {
	d := j.demand(&o.head, j.head.Kind, j.plan)
	if seats, how, err = j.giveWay(d, o); seats != nil || err != nil {
		return seats, how, err
	}
	var tried []seating
	for i, leaving := range o.members.departures() {
		s := j.vacate(d, o.members, leaving)
		switch seats, err = j.replace(d, slot{goal: toReplace, attempt: i}, s); {
		case searching(err), len(leaving) == 0:
			return seats, "", err
		case seats != nil:
			return seats, "ranks given to " + hostlist.Brief(names(pick(seats, leaving))), nil
		}
		tried = append(tried, s)
	}
	if fewest, most := j.Spec.Size(); fewest < most {
		for i, s := range tried {
			s.free = fit(s.free)
			if seats, err = j.find(d, slot{goal: toResize, attempt: i}, s); seats != nil || searching(err) {
				return seats, fmt.Sprintf("resized from %d to %s", len(o.members), count(len(seats), "node")), err
			}
		}
	}

	var refusal noSuccessor
	last := tried[len(tried)-1]
	for _, m := range pick(o.members, last.gaps) {
		if !j.sameLife(m.seat, m.node) { // which alone would not keep it from its ranks
			refusal.add(m.offer.Name, d.weigh(m.node, nil).unfit)
		}
	}
	refusal.addUnfit(last.free)
	return nil, "", refusal
}

// departures lists the sets of node ranks to try to do without, the best first.
//
// The generation is ending anyway, so it is best to be rid of every member in doubt.
// Failing that they stay, but for those whose workers have finished: such a member
// may be dead, and was only spared so as not to end the generation.
func (all members) departures() [][]int {
	doubtful := all.nodeRanks(leavesAtEnd)
	certain := slices.DeleteFunc(slices.Clone(doubtful), func(i int) bool { return all[i].fate == leavesAtEnd && !all[i].finished })
	if len(certain) == len(doubtful) {
		return [][]int{certain}
	}
	return [][]int{doubtful, certain}
}

// vacate opens the seats of the leaving members, but for those that can be given their own ranks again.
func (j *job) vacate(d *demand, all members, leaving []int) seating {
	s, taken := seating{seats: j.carriedOver(all)}, takenDevices{}
	for _, i := range leaving {
		if seat, ok := d.seatAgain(all[i], i, taken); ok {
			s.seats[i] = seat
			taken.add(all[i].node, seat.Devices)
		} else {
			s.gaps = append(s.gaps, i)
		}
	}
	if len(s.gaps) > 0 {
		s.free = d.candidates(j.outsiders(j.plan), taken)
	}
	return s
}

// carriedOver copies the members' seats, each brought up to its node's latest offer where it can be.
func (j *job) carriedOver(all members) []model.Seat {
	seats := slices.Clone(j.plan.Seats)
	for i, m := range all {
		if positions := j.relocate(m.seat.Offer, m.seat.Devices, m.node); !slices.Contains(positions, -1) {
			seats[i].Offer, seats[i].Devices = m.Status.Offer, positions
		}
	}
	return seats
}

// seatAgain gives a node its own ranks back, after a reboot or with another of
// its devices in place of a failed one. No node could be nearer.
func (d *demand) seatAgain(m member, nodeRank int, taken takenDevices) (model.Seat, bool) {
	c := d.weigh(m.node, taken)
	if !d.option(c).canHold(nodeRank, m.seat.Ranks) || d.need(m.node, m.seat.Ranks) != len(m.seat.Devices) {
		return model.Seat{}, false
	}
	devices := slices.Clone(d.relocate(m.seat.Offer, m.seat.Devices, m.node))
	unused := slices.DeleteFunc(slices.Clone(c.usable), func(position int) bool { return slices.Contains(devices, position) })
	for i, position := range devices {
		if !slices.Contains(c.usable, position) {
			devices[i], unused = unused[0], unused[1:]
		}
	}
	c.usable = devices
	return d.seat(c, m.seat.Ranks), true
}

// replace gives each gap's ranks, and no others, to a node that fits. It returns nil if it cannot.
func (j *job) replace(d *demand, at slot, s seating) ([]model.Seat, error) {
	if len(s.gaps) == 0 {
		return s.seats, nil
	}
	var spares, others []candidate
	for _, c := range s.free {
		switch {
		case d.option(c).room == 0:
		case isSpare(j.head.Spares, c.ID):
			spares = append(spares, c)
		default:
			others = append(others, c)
		}
	}
	// Of two equally near nodes, the earlier is chosen.
	if s.free = append(spares, others...); len(s.free) < len(s.gaps) {
		return nil, nil
	}
	return j.find(d, at, s)
}
