package planner

import (
	"slices"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// A degraded device works, but has a warning: it may be slow, or may soon fail. It is
// taken after its node's other devices, and a node that needs it after all other nodes.

func (n *node) degradedAt(position int) bool {
	c := n.Status.Condition(position)
	return c.Health == device.Free && c.Reason != ""
}

func (c candidate) degraded() bool {
	return len(c.Status.Conditions) > 0 && slices.ContainsFunc(c.usable, c.degradedAt)
}

// soundFirst moves the degraded devices to the end, if that keeps any of them out of a seat.
func (c candidate) soundFirst(need int) {
	if len(c.usable) > need && c.degraded() {
		sound := slices.DeleteFunc(slices.Clone(c.usable), c.degradedAt)
		degraded := slices.DeleteFunc(slices.Clone(c.usable), func(position int) bool { return !c.degradedAt(position) })
		copy(c.usable, append(sound, degraded...))
	}
}

// fewestDegraded leaves out all the degraded candidates that it can while so many remain.
func fewestDegraded(candidates []candidate, wanted int) []candidate {
	if !slices.ContainsFunc(candidates, candidate.degraded) {
		return candidates
	}
	surplus, kept := len(candidates)-wanted, slices.Clone(candidates)
	slices.Reverse(kept) // the last by name go first
	kept = slices.DeleteFunc(kept, func(c candidate) bool {
		if surplus <= 0 || !c.degraded() {
			return false
		}
		surplus--
		return true
	})
	slices.Reverse(kept)
	return kept
}

// find is search, done first without the degraded nodes that the job can spare.
// They are still better than a smaller job, or none.
func (j *job) find(d *demand, at slot, s seating) ([]model.Seat, error) {
	_, size := j.Spec.Size()
	if at.goal == toReplace {
		size = len(s.seats)
	}
	if sound := fewestDegraded(s.free, size-len(s.seats)+len(s.gaps)); len(sound) < len(s.free) {
		first := slot{goal: at.goal, attempt: at.attempt, sound: true}
		if seats, err := j.search(d, first, seating{seats: s.seats, gaps: s.gaps, free: sound}); len(seats) == size || searching(err) {
			return seats, err
		}
	}
	return j.search(d, at, s)
}
