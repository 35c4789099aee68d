package planner

import (
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// finishingLimit is how long a job that is finishing waits for word of a silent
// member. It is shorter than the time for which launchers wait for their job.
const finishingLimit = 5 * time.Minute

// tenure is how firmly a member holds its seat.
type tenure int

const (
	secure  tenure = iota
	frail          // keeps it until the generation ends
	evicted        // must give it up, which nothing else has caused
	faulted        // must give it up, and others may have gone with it
)

// member is a seat of the current plan and the state of its node.
type member struct {
	*node
	seat    model.Seat
	tenure  tenure
	trouble string
}

// members examines the seats of the current plan, by node rank.
func (j *jobStep) members() []member {
	members := make([]member, len(j.current.Seats))
	answering := 0
	for i, seat := range j.current.Seats {
		members[i] = member{node: j.byID[seat.Node], seat: seat}
		if members[i].standing.answering() {
			answering++
		}
	}
	trustSilence := j.inTouch(answering, len(members)) || j.head.Ended
	finishing := j.finishing(members)
	for i := range members {
		m := &members[i]
		if finishing && m.standing == silent && !j.finished(m.seat) {
			m.shielded, m.awaited = true, true
			m.tenure, m.trouble = frail, "is out of contact as the job finishes: waiting up to 5 minutes for word of its workers"
			continue
		}
		if m.standing == silent {
			m.condemned = m.condemned || trustSilence
			m.shielded = true
		}
		m.tenure, m.trouble = j.tenureIf(m, m.lost())
		if m.tenure == frail && j.head.Ended {
			m.tenure = evicted
		}
		// A node whose workers have all finished can take nothing with it.
		if m.tenure > frail && !j.head.Ended && j.finished(m.seat) {
			m.tenure = frail
		}
	}
	return members
}

// finishing reports whether the generation may have succeeded but for the reports
// of silent members. To replace those would run finished work again.
func (j *jobStep) finishing(members []member) bool {
	return len(j.run.Done) > 0 && !j.head.Ended && !slices.ContainsFunc(members, func(m member) bool {
		if j.finished(m.seat) {
			return false
		}
		if m.standing == silent && !j.until(j.absences[m.ID].since.Add(finishingLimit)) {
			return true
		}
		tenure, _ := j.tenureIf(&m, m.standing == gone)
		return tenure > frail
	})
}

// inTouch reports whether the coordinator hears enough of the job to believe
// that a silent member is dead. After it has been cut off, the absent get a
// full timeout from the latest member's return.
func (j *jobStep) inTouch(answering, total int) bool {
	returning := answering > j.inContact
	cutOff := 2*answering < total
	j.inContact = answering
	if cutOff || j.cutOff || returning && j.now.Before(j.graceUntil) {
		j.graceUntil = j.now.Add(j.FailureTimeout)
	}
	j.cutOff = cutOff
	return !cutOff && !j.until(j.graceUntil)
}

func (j *jobStep) tenureIf(m *member, lost bool) (tenure, string) {
	seated := j.state.Offers[m.seat.Offer]
	switch {
	case seated.Life() != m.offer.Life() && seated.Launcher != nil:
		return faulted, "has a new launcher"
	case seated.Life() != m.offer.Life():
		return faulted, "has rebooted"
	case lost:
		return faulted, "is lost (" + m.reason + ")"
	}
	positions, complete := j.relocate(m.seat, m.offer)
	for _, position := range positions {
		if position >= 0 {
			if c := m.Status.Condition(position); c.Health == device.Failed {
				return faulted, "reports that " + describeFault(m.offer.Devices[position], c)
			}
		}
	}
	switch {
	case m.drained:
		return evicted, "is drained"
	case m.standing == suspect:
		return frail, "is suspect (" + m.reason + ")"
	case !complete:
		// Its probe may merely be failing after a restart, which must stop no worker.
		return frail, "no longer offers all of its ranks' devices"
	}
	return secure, ""
}

// relocate finds a seat's devices in a later offer of its node; -1 stands for one that is not there.
func (j *jobStep) relocate(seat model.Seat, offer *model.Offer) (positions []int, complete bool) {
	seated := j.state.Offers[seat.Offer]
	if seated == offer {
		return seat.Devices, true
	}
	for _, position := range seat.Devices {
		identity := seated.Devices[position].Identity(seated.BootID)
		positions = append(positions, slices.IndexFunc(offer.Devices, func(d device.Info) bool { return d.Identity(offer.BootID) == identity }))
	}
	return positions, !slices.Contains(positions, -1)
}

func (j *jobStep) finished(seat model.Seat) bool {
	for rank := seat.First; rank < seat.First+seat.Ranks; rank++ {
		if _, done := j.run.Done[rank]; !done {
			return false
		}
	}
	return true
}

// seatsOf returns the node ranks of the members whose tenure is at least as bad as the given one.
func seatsOf(members []member, atLeast tenure) (nodeRanks []int) {
	for i, m := range members {
		if m.tenure >= atLeast {
			nodeRanks = append(nodeRanks, i)
		}
	}
	return nodeRanks
}

func troubles(members []member, nodeRanks []int) string {
	var all complaints
	for _, i := range nodeRanks {
		all.add(members[i].offer.Name, members[i].trouble)
	}
	return all.String()
}

// seenSince reports whether gossip has heard from a node since a time, or has no say about it.
func (n *node) seenSince(t time.Time) bool {
	return !n.sighting.Worked || n.sighting.Reach == Answers && !n.sighting.At.Before(t)
}
