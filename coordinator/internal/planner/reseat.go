package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// reseat finds the next generation's seats and says how they came about, or
// returns nil. Frail members go too if that can be done, as their generation is ending.
func (j *jobStep) reseat(members []member, vacant []int, candidates []candidate) (seats []model.Seat, how string) {
	choices := [][]int{vacant}
	if all := seatsOf(members, frail); len(all) > len(vacant) {
		// A frail member may be dead, if its workers had finished: that one cannot stay.
		certain := slices.DeleteFunc(slices.Clone(all), func(i int) bool {
			return members[i].tenure == frail && !j.finished(members[i].seat)
		})
		choices = [][]int{all, certain}
	}
	for _, leaving := range choices {
		if seats, newcomers := j.replace(members, leaving, candidates); seats != nil {
			if len(newcomers) == 0 {
				return seats, ""
			}
			return seats, "ranks given to " + hostlist.Brief(newcomers)
		}
	}
	if fewest, most := j.spec.Size(); fewest < most {
		for _, leaving := range choices {
			if seats := j.resize(members, leaving, j.newcomers(candidates)); seats != nil {
				return seats, fmt.Sprintf("resized from %d to %s", len(members), count(len(seats), "node"))
			}
		}
	}
	return nil, ""
}

// replace gives each leaving member's ranks, and no others, to a node that fits.
func (j *jobStep) replace(members []member, leaving []int, candidates []candidate) (seats []model.Seat, newcomers []string) {
	seats = j.carriedOver(members)
	var empty []int
	for _, i := range leaving {
		if seat, ok := j.seatAgain(members[i], i); ok {
			seats[i], newcomers = seat, append(newcomers, members[i].offer.Name)
		} else {
			empty = append(empty, i)
		}
	}
	if len(empty) == 0 {
		return seats, newcomers
	}

	var open []candidate
	var offered []model.Seat
	for _, spare := range []bool{true, false} { // of two equally near nodes, a spare goes first
		for _, c := range candidates {
			if !c.barred && isSpare(j.head.Spares, c.ID) == spare {
				open, offered = append(open, c), append(offered, model.Seat{Offer: c.Status.Offer, Ranks: c.ranks})
			}
		}
	}
	fits := func(seat, candidate int) bool { return j.canHold(open[candidate], seat, seats[seat].Ranks) }
	chosen, ok := placement.Replacements(j.places(seats), empty, j.places(offered), fits, j.wish())
	if !ok {
		return nil, nil
	}
	for k, i := range empty {
		seats[i] = j.seat(open[chosen[k]], seats[i].Ranks)
		newcomers = append(newcomers, open[chosen[k]].offer.Name)
	}
	return seats, newcomers
}

// carriedOver copies the members' seats, each brought up to its node's latest offer where it can be.
func (j *jobStep) carriedOver(members []member) []model.Seat {
	seats := make([]model.Seat, len(members))
	for i, m := range members {
		seats[i] = m.seat
		if positions, complete := j.relocate(m.seat, m.offer); complete {
			seats[i].Offer, seats[i].Devices = m.Status.Offer, positions
		}
	}
	return seats
}

// seatAgain gives a node its own ranks back, after a reboot or with another of
// its devices in place of a failed one. No node could be nearer.
func (j *jobStep) seatAgain(m member, nodeRank int) (model.Seat, bool) {
	c := j.weigh(m.node, nil)
	if !j.canHold(c, nodeRank, m.seat.Ranks) {
		return model.Seat{}, false
	}
	devices, _ := j.relocate(m.seat, m.offer)
	devices = slices.Clone(devices)
	unused := slices.DeleteFunc(slices.Clone(c.usable), func(position int) bool { return slices.Contains(devices, position) })
	for i, position := range devices {
		if !slices.Contains(c.usable, position) {
			devices[i], unused = unused[0], unused[1:]
		}
	}
	c.usable = devices
	seat := j.seat(c, m.seat.Ranks)
	j.claim([]model.Seat{seat})
	return seat, true
}

// newcomers lists the seats that could be added to the job, nearest first.
func (j *jobStep) newcomers(candidates []candidate) []model.Seat {
	seats := j.naturalSeats(candidates)
	if len(seats) < 2 {
		return seats
	}
	return pick(seats, placement.ByNearness(j.places(j.current.Seats), j.places(seats)))
}

// resize returns the largest job that can be made of the members that stay, in
// their order, and the newcomers, or nil if none is large enough.
func (j *jobStep) resize(members []member, leaving []int, newcomers []model.Seat) []model.Seat {
	seats := j.carriedOver(members)
	for _, i := range leaving {
		var ok bool
		if seats[i], ok = j.seatAgain(members[i], i); !ok && len(newcomers) > 0 {
			seats[i], newcomers = newcomers[0], newcomers[1:]
		}
	}
	best := j.largestPrefix(append(withoutGaps(seats, 1), newcomers...))
	// A gap moves all later ranks, which may break keep_within: try dropping whole blocks around the gaps.
	for block := 2; len(j.spec.KeepWithin) > 0 && block < len(seats) && len(best) < len(seats)-block; block++ {
		if len(seats)%block == 0 {
			if other := j.largestPrefix(withoutGaps(seats, block)); len(other) > len(best) {
				best = other
			}
		}
	}
	return best
}

// withoutGaps drops each block of seats that has an empty one.
func withoutGaps(seats []model.Seat, block int) (kept []model.Seat) {
	for chunk := range slices.Chunk(seats, block) {
		if !slices.ContainsFunc(chunk, func(seat model.Seat) bool { return seat.Node == "" }) {
			kept = append(kept, chunk...)
		}
	}
	return kept
}

// largestPrefix returns the most of the first seats that the job's size and layout allow.
func (j *jobStep) largestPrefix(seats []model.Seat) []model.Seat {
	fewest, most := j.spec.Size()
	seats = seats[:min(len(seats), most)]
	places, world := j.places(seats), 0
	for _, seat := range seats {
		world += seat.Ranks
	}
	for size, tries := len(seats), 0; size >= fewest && tries < mostTries; size-- {
		if world <= api.MaxRanks && j.spec.Fits(world) {
			if tries++; placement.Check(places[:size], j.wish()) == nil {
				return seats[:size]
			}
		}
		world -= seats[size-1].Ranks
	}
	return nil
}

// grow adds newcomers to an elastic job in one batch, and reports whether it has.
// It does not disturb a job that is finishing, or that has a member in any doubt.
func (j *jobStep) grow(members []member) bool {
	_, most := j.spec.Size()
	unsettled := func(m member) bool { return m.standing != present || m.tenure != secure }
	if len(members) >= most || len(j.run.Done) > 0 || slices.ContainsFunc(members, unsettled) {
		return false
	}
	seats := j.resize(members, nil, j.newcomers(j.candidates(j.selected())))
	if len(seats) <= len(members) {
		j.lastCall = time.Time{}
		return false
	}
	if j.awaitLastCall(len(seats)) {
		j.head.Reason += "; about to grow by " + hostlist.Brief(names(seats[len(members):]))
		return false
	}
	err := j.publish(seats, fmt.Sprintf("grown from %s", count(len(members), "node")))
	if err != nil {
		j.head.Reason += "; to grow, " + err.Error()
	}
	return err == nil
}
