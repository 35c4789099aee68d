package planner

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// demand is what a job asks of each node, under one head and plan. It never changes.
type demand struct {
	*cluster
	*selection
	usage   *usage
	plan    *model.Plan
	status  api.Job // which a launcher must fit
	kind    device.Kind
	perRank int // devices
	// provisional is a launcher whose address other machines may not reach, if the job has one.
	provisional *node
}

func (j *job) demand(head *model.Head, kind device.Kind, plan *model.Plan) *demand {
	d := &demand{cluster: j.cluster, selection: j.selection, usage: j.usage, plan: plan, status: j.Describe(head), kind: kind}
	d.provisional = j.provisional()
	if kind != device.CPU {
		d.perRank = max(j.Spec.DevicesPerProc, 1)
	}
	return d
}

// candidate is what one node could give one job.
type candidate struct {
	*node
	// ranks is how many the node would hold, left to itself. It is 0 if the node can have no seat of any size.
	ranks int
	// usable lists the positions of the devices that the job may take, in the order to take them.
	usable []int
	// unfit says why the node cannot have a seat of its own size, and is zero if it can.
	unfit reason
}

// fit returns the candidates that can have a seat of their own size.
func fit(candidates []candidate) []candidate {
	unfit := func(c candidate) bool { return c.unfit != reason{} }
	if !slices.ContainsFunc(candidates, unfit) {
		return candidates
	}
	return slices.DeleteFunc(slices.Clone(candidates), unfit)
}

// takenDevices has, by identity, the devices that a plan in the making has given out, and to which node.
type takenDevices map[string]*node

func (t takenDevices) add(n *node, positions []int) {
	for _, position := range positions {
		t[identityOf(n.offer, position)] = n
	}
}

// candidates weighs nodes. Where several agents report the same devices, the first by name has them.
func (d *demand) candidates(nodes []*node, already takenDevices) []candidate {
	devices := len(already)
	for _, n := range nodes {
		devices += len(n.offer.Devices)
	}
	list, taken := make([]candidate, len(nodes)), make(takenDevices, devices)
	maps.Copy(taken, already)
	for i, n := range nodes {
		c := d.weigh(n, taken)
		c.usable = c.usable[:min(len(c.usable), d.need(n, c.ranks))]
		taken.add(n, c.usable)
		list[i] = c
	}
	return list
}

func (d *demand) weigh(n *node, taken takenDevices) candidate {
	if why := d.bar(n); why != (reason{}) {
		return candidate{node: n, unfit: why}
	}
	ranks := d.Spec.ProcsPerNode
	if n.offer.Launcher != nil {
		ranks = cmp.Or(n.offer.Launcher.Procs, ranks)
	}
	if d.kind == device.CPU {
		return candidate{node: n, ranks: max(ranks, 1)}
	}
	wanted, missing := d.wantedDevices(n.offer, ranks)
	if missing != "" {
		return candidate{node: n, unfit: reason{hasNo, missing}}
	}

	// "One for each device" counts the failed ones too, or the job would be smaller than was asked for.
	c := candidate{node: n, ranks: cmp.Or(ranks, max(len(wanted)/d.perRank, 1)), usable: wanted[:0]}
	var found obstacles
	for _, position := range wanted {
		if why := d.obstacle(n, position, taken); why != (reason{}) {
			found = found.with(why, n.offer.Devices[position].Index)
		} else {
			c.usable = append(c.usable, position)
		}
	}
	c.soundFirst(d.need(n, c.ranks))
	if need := d.need(n, c.ranks); len(c.usable) < need {
		c.unfit = reason{hasTooFew, fmt.Sprintf("%d of %d usable devices%s", len(c.usable), need, found)}
	}
	return c
}

// bar says why a node may have no new ranks at all, if it may not.
func (d *demand) bar(n *node) reason {
	switch l, share := n.offer.Launcher, n.Shares[d.UID]; {
	case n.liveness.away():
		return reason{isLost, n.evidence}
	case n.liveness != present:
		return reason{isNotReady, n.evidence}
	case n.drained:
		return n.drain()
	case n.Status.Unfit != "":
		return reason{isUnfit, brief(n.Status.Unfit)}
	case l != nil && !d.hasRanks(d.plan, n) && !l.Fits(&d.status):
		return reason{runsAnother, brief(l.Command.Line)}
	case d.provisional != nil && !n.offer.Provisional && !d.hasRanks(d.plan, n):
		return reason{awaitsAddress, d.provisional.offer.Name}
	case n.blamed != "":
		return reason{isBlamed, n.blamed}
	case n.heldOut:
		return reason{kind: isHeldOut}
	case share != nil && share.Released:
		return reason{kind: isReleasing}
	case n.Status.Blind != "" && len(n.offer.Devices) == 0 && d.selector.Kind != device.CPU:
		return reason{isBlind, brief(n.Status.Blind)}
	}
	return reason{}
}

// wantedDevices lists the positions of the devices that the job's device string covers, or names one that is missing.
func (d *demand) wantedDevices(offer *model.Offer, ranks int) (positions []int, missing string) {
	var vendor device.Vendor
	positions = make([]int, 0, len(offer.Devices))
	for position := range offer.Devices {
		info := &offer.Devices[position]
		if info.Kind != d.kind || d.perRank > 1 && info.Alone() {
			continue
		}
		// One mask covers one vendor.
		if vendor = cmp.Or(vendor, info.Vendor); info.Vendor == vendor || info.Kind == device.DirectML {
			positions = append(positions, position)
		}
	}
	indices := d.selector.Indices
	switch {
	case len(positions) == 0:
		return nil, string(d.kind)
	case len(indices) == 0:
		return positions, ""
	case ranks > 0:
		indices = indices[:min(len(indices), ranks*d.perRank)]
	}
	named := make([]int, len(indices))
	for i, index := range indices {
		at := slices.IndexFunc(positions, func(position int) bool { return offer.Devices[position].Index == index })
		if at < 0 {
			return nil, fmt.Sprintf("%s %d", d.kind, index)
		}
		named[i] = positions[at]
	}
	return named, ""
}

// obstacle says why the job cannot take a device, if it cannot.
func (d *demand) obstacle(n *node, position int, taken takenDevices) reason {
	health, identity := n.Status.Condition(position).Health, identityOf(n.offer, position)
	switch other, claim := taken[identity], d.usage.rival(d.UID, n.ID, identity); {
	case health == device.Failed:
		return reason{kind: deviceFailed}
	case other != nil:
		return reason{deviceShared, other.offer.Name}
	case claim != nil && claim.Released:
		return reason{deviceReleasing, claim.Job}
	case claim != nil:
		return reason{deviceHeld, claim.Job}
	case health == device.Busy && !d.Spec.AllowBusy:
		return reason{kind: deviceBusy}
	}
	return reason{}
}

func (d *demand) option(c candidate) option {
	o := option{offer: c.offer, ranks: c.ranks}
	if c.offer.Launcher.Settings().SharedDevices > 0 && c.unfit == (reason{}) {
		o.room = c.ranks
	} else if d.perRank > 0 {
		o.room = len(c.usable) / d.perRank
	} else if c.ranks > 0 {
		o.room = math.MaxInt
	}
	return o
}

// seat gives a candidate some ranks, which publish numbers.
func (d *demand) seat(c candidate, ranks int) model.Seat {
	return model.Seat{Node: c.ID, Offer: c.Status.Offer, Ranks: ranks, Devices: c.usable[:d.need(c.node, ranks)]}
}

// seats gives each candidate a seat of its own size.
func (d *demand) seats(candidates []candidate) []model.Seat {
	seats := make([]model.Seat, len(candidates))
	for i, c := range candidates {
		seats[i] = d.seat(c, c.ranks)
	}
	return seats
}
