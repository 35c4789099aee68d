package planner

import (
	"slices"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// visible lists the devices that a launcher's workers see beside their own: all
// that the user left in view and that can share their mask, unless they have
// failed or another job holds them.
func (j *jobStep) visible(seat model.Seat) (positions []int) {
	offer, n := j.state.Offers[seat.Offer], j.byID[seat.Node]
	if offer.Launcher == nil || len(seat.Devices) == 0 || offer.Devices[seat.Devices[0]].Alone() {
		return nil
	}
	own := offer.Devices[seat.Devices[0]]
	for position, d := range offer.Devices {
		if d.Kind != own.Kind || d.Vendor != own.Vendor || d.Alone() || slices.Contains(seat.Devices, position) {
			continue
		}
		// A status speaks of the node's latest offer, which the seat's need not be.
		latest, there := j.relocate(model.Seat{Offer: seat.Offer, Devices: []int{position}}, n.offer)
		if !there || n.Status.Condition(latest[0]).Health == device.Failed {
			continue
		}
		if claim := j.allClaims().Of(offer, position); claim == nil || claim.UID == j.job.UID || j.abandoned(claim) {
			positions = append(positions, position)
		}
	}
	return positions
}
