package planner

import (
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// finishingLimit is how long a job that is finishing waits for word of a silent
// member. It is shorter than the time for which launchers wait for their job.
const finishingLimit = 5 * time.Minute

// fate is what becomes of a member's seat, from best to worst.
type fate uint8

const (
	stays       fate = iota
	leavesAtEnd      // keeps it until the generation ends
	evicted          // must give it up, and takes no other node with it
	faulted          // must give it up, and others may have gone with it
)

// silence is what a job makes of a silent member. Where a node's jobs differ, the highest value counts.
type silence uint8

const (
	unjudged  silence = iota
	kept              // the coordinator may be the one cut off
	finishing         // its workers may have finished like the others
	undecided         // the other members have yet to show, by a roll call, that the silence is its own
	givenUp
)

// member is a seat of the current plan and the state of its node.
type member struct {
	*node
	seat    *model.Seat
	trouble reason
	fate    fate
	silence silence
	// finished is whether all of its ranks have exited with status 0.
	finished bool
}

// members is by node rank.
type members []member

// examine adds to an outcome how the members stand under its head.
func (j *job) examine(o outcome) outcome {
	all, answering := make(members, len(j.plan.Seats)), 0
	for i := range all {
		m := &all[i]
		m.seat = &j.plan.Seats[i]
		m.node, m.finished = j.node(m.seat.Node), j.finished(m.seat)
		if m.fate, m.trouble = j.fateOf(m); m.liveness.answering() {
			answering++
		}
	}
	o.timers.contact = j.timers.after(j.now, j.FailureTimeout, answering, len(all))

	// Once the workers must stop, to replace a silent node harms none.
	trustSilence := o.head.Ended || !o.timers.inGrace(j.now)
	mayHaveFinished := !o.head.Ended && j.mayHaveFinished(all)
	for i := range all {
		m := &all[i]
		switch {
		case m.liveness != silent:
		case mayHaveFinished && !m.finished:
			m.silence, m.fate, m.trouble = finishing, leavesAtEnd, reason{kind: isAwaited}
		case trustSilence || m.Verdict.State == api.Lost:
			m.silence, m.fate, m.trouble = givenUp, faulted, reason{isLost, m.evidence}
		default:
			m.silence = kept
		}
		if o.head.Ended && m.fate == leavesAtEnd {
			m.fate = evicted
		} else if !o.head.Ended && m.finished {
			m.fate = min(m.fate, leavesAtEnd) // the other workers can do without it
		}
	}
	o.members = all
	return o
}

// fateOf judges a member by all but its silence.
func (j *job) fateOf(m *member) (fate, reason) {
	switch sameLife := j.sameLife(m.seat, m.node); {
	case !sameLife && m.offer.Launcher != nil:
		return faulted, reason{kind: hasNewLauncher}
	case !sameLife:
		return faulted, reason{kind: hasRebooted}
	case m.liveness == gone:
		return faulted, reason{isLost, m.evidence}
	case m.Status.Unfit != "":
		return faulted, reason{isUnfit, brief(m.Status.Unfit)}
	}
	positions := j.relocate(m.seat.Offer, m.seat.Devices, m.node)
	for _, position := range positions {
		if c := m.Status.Condition(position); c.Health == device.Failed {
			return faulted, reason{reportsFault, describeFault(m.offer, c)}
		}
	}
	switch {
	case m.drained:
		return evicted, m.drain()
	case m.liveness == suspect:
		return leavesAtEnd, reason{isSuspect, m.evidence}
	case slices.Contains(positions, -1):
		// Its probe may merely be failing after a restart, which must stop no worker.
		return leavesAtEnd, reason{kind: lacksDevices}
	case m.liveness == detached, m.liveness == restarting:
		return stays, reason{isDetached, m.evidence}
	case m.liveness == silent:
		return stays, reason{kind: isOutOfContact}
	}
	return stays, reason{}
}

// relocate finds some of an offer's devices in its node's latest offer; -1 stands for one that is not there.
func (c *cluster) relocate(offer string, positions []int, n *node) (latest []int) {
	if offer == n.Status.Offer {
		return positions
	}
	earlier := c.state.Offers[offer]
	for _, position := range positions {
		identity := identityOf(earlier, position)
		latest = append(latest, slices.IndexFunc(n.offer.Devices, func(d device.Info) bool { return d.Identity(n.offer.BootID) == identity }))
	}
	return latest
}

func (j *job) finished(seat *model.Seat) bool {
	for rank := seat.First; rank < seat.First+seat.Ranks; rank++ {
		if _, done := j.run.Done[rank]; !done {
			return false
		}
	}
	return true
}

// mayHaveFinished reports whether the generation may have succeeded but for the
// reports of silent members, which their agents deliver when they can. To replace
// those members would run finished work again. There is no such hope once another
// member must leave with its work undone.
func (j *job) mayHaveFinished(all members) bool {
	return len(j.run.Done) > 0 && !slices.ContainsFunc(all, func(m member) bool {
		return !m.finished && (m.fate >= evicted || m.liveness == silent && j.now.Sub(m.absentSince) >= finishingLimit)
	})
}

// contact is how much of a job the coordinator has lately heard.
type contact struct {
	answering int
	cutOff    bool
	// graceUntil is until when silent members keep their ranks, once it is no longer cut off.
	graceUntil time.Time
}

// inGrace reports whether silent members keep their ranks.
func (c contact) inGrace(now time.Time) bool { return c.cutOff || now.Before(c.graceUntil) }

// after takes in how many members answer now.
//
// If more than half of a job goes silent, the coordinator may be the one cut off,
// and must replace nobody. When the network heals, the members do not all come
// back at once, so each that does gives the rest another full timeout.
func (c contact) after(now time.Time, timeout time.Duration, answering, total int) contact {
	next := contact{answering: answering, cutOff: 2*answering < total, graceUntil: c.graceUntil}
	if c.cutOff && !next.cutOff || answering > c.answering && now.Before(c.graceUntil) {
		next.graceUntil = now.Add(timeout)
	}
	return next
}

// nodeRanks lists the members whose fate is at least as bad as the given one.
func (all members) nodeRanks(atLeast fate) (nodeRanks []int) {
	for i := range all {
		if all[i].fate >= atLeast {
			nodeRanks = append(nodeRanks, i)
		}
	}
	return nodeRanks
}

// concerns words what is wrong with any of the members.
func (all members) concerns() string {
	var list complaints
	for i := range all {
		list.add(all[i].offer.Name, all[i].trouble)
	}
	return list.String()
}

func (all members) troubles(nodeRanks []int) string { return members(pick(all, nodeRanks)).concerns() }
