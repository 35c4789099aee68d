package planner

import (
	"cmp"
	"slices"

	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/internal/model"
)

// need is how many of a node's devices some ranks take.
func (d *demand) need(n *node, ranks int) int {
	own := ranks * d.perRank
	return min(own, cmp.Or(n.offer.Launcher.Settings().SharedDevices, own))
}

// preferredSeats gives each launcher the node rank that it prefers. It returns
// nil unless that fills every seat, once, and keeps the job's groups where they must be.
func (d *demand) preferredSeats(ready []candidate) []model.Seat {
	size, _ := d.Spec.Size()
	seats := make([]model.Seat, size)
	for _, c := range ready {
		rank := c.offer.Launcher.Settings().PreferredRank
		if rank == nil || *rank < 0 || *rank >= size {
			continue
		}
		if seats[*rank].Node != "" {
			return nil
		}
		seats[*rank] = d.seat(c, c.ranks)
	}
	empty := func(seat model.Seat) bool { return seat.Node == "" }
	if slices.ContainsFunc(seats, empty) || placement.Check(d.Places(d.state, seats), placementOf(&d.Spec)) != nil {
		return nil
	}
	return seats
}

// numberRoles numbers the ranks of each role apart, where there is more than one.
func numberRoles(state *model.State, seats []model.Seat) {
	roleOf := func(seat *model.Seat) string {
		return cmp.Or(state.Offers[seat.Offer].Launcher.Settings().Role, model.DefaultRole)
	}
	ranks := map[string]int{}
	for i := range seats {
		seat := &seats[i]
		seat.RoleFirst = ranks[roleOf(seat)]
		ranks[roleOf(seat)] += seat.Ranks
	}
	for i := range seats {
		seat := &seats[i]
		if seat.RoleRanks = ranks[roleOf(seat)]; len(ranks) == 1 {
			seat.RoleFirst, seat.RoleRanks = 0, 0
		}
	}
}
