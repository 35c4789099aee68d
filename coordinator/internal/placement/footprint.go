package placement

import (
	"slices"

	"github.com/rankcoord/rankcoord/groups"
)

// A kind is all the groups of one name, as ranks.
type kind struct {
	name   string
	groups int
	size   int
	// ranks has the groups end to end. It is empty if they have one rank each.
	ranks []int32
}

func newKind(m *groups.Map, name string) kind {
	k := kind{name: name}
	if k.groups, k.size = m.Shape(name); k.size < 2 {
		return k
	}
	k.ranks = make([]int32, 0, k.groups*k.size)
	for g := range m.OfKind(name) {
		for _, rank := range g.Ranks {
			k.ranks = append(k.ranks, int32(rank))
		}
		if k.groups*k.size == m.WorldSize() {
			k.ranks = tile(k.ranks, m.WorldSize())
			break
		}
	}
	return k
}

// tile appends shifted copies of a group until they cover the world. That gives
// all of a kind that leaves no rank out, far faster than listing its groups does.
func tile(first []int32, world int) []int32 {
	// The first copy overwrites first with itself.
	all, covered := first[:0], make([]bool, world)
	for shift := range int32(world) {
		if covered[shift] {
			continue
		}
		for _, rank := range first {
			all, covered[shift+rank] = append(all, shift+rank), true
		}
	}
	return all
}

// reach returns the length of the shortest run of ranks, from rank 0, that no
// group leaves. Layouts repeat, so no group leaves any later such run either.
func (k kind) reach() int {
	end := int32(1)
	for i := 0; i < len(k.ranks) && k.ranks[i] < end; i += k.size {
		end = max(end, k.ranks[i+k.size-1]+1)
	}
	return int(end)
}

// A footprint is two or more seats, and the number of groups that are on
// exactly those. Neighbouring groups mostly share one, so that judging an order
// takes time by the node and not by the rank.
type footprint struct {
	seats  []int
	groups int
}

// seatsByRank says which seat holds each rank, given the ranks in each seat.
func seatsByRank(sizes []int, world int) []int {
	seatOf := make([]int, 0, world)
	for seat, size := range sizes {
		for range size {
			seatOf = append(seatOf, seat)
		}
	}
	return seatOf
}

// footprints covers the groups that leave their node.
func (k kind) footprints(seatOf []int) []footprint {
	var all []footprint
	seats := make([]int, 0, seatOf[len(seatOf)-1]+1+k.size) // the footprints' seats end to end
	for i := 0; i < len(k.ranks); i += k.size {
		if seatOf[k.ranks[i]] == seatOf[k.ranks[i+k.size-1]] {
			continue
		}
		start := len(seats)
		for _, rank := range k.ranks[i : i+k.size] {
			if len(seats) == start || seats[len(seats)-1] != seatOf[rank] {
				seats = append(seats, seatOf[rank])
			}
		}
		if own := seats[start:]; len(all) > 0 && slices.Equal(all[len(all)-1].seats, own) {
			all[len(all)-1].groups++
			seats = seats[:start]
		} else {
			all = append(all, footprint{slices.Clip(own), 1})
		}
	}
	return all
}

// outlier returns a seat of the footprint whose node is in another unit than
// that of its first seat, when the nodes are seated in this order.
func (f footprint) outlier(p partition, order []int) (seat int, found bool) {
	unit := p.unit[order[f.seats[0]]]
	for _, seat := range f.seats[1:] {
		if p.unit[order[seat]] != unit {
			return seat, true
		}
	}
	return 0, false
}

// crossing counts the groups that span more than one unit of p.
func crossing(footprints []footprint, p partition, order []int) int {
	n := 0
	for _, f := range footprints {
		if _, found := f.outlier(p, order); found {
			n += f.groups
		}
	}
	return n
}
