package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

const (
	// calm is how long after its latest loss a node's losses are forgiven.
	calm = 30 * time.Minute
	// longestHold caps the time for which a flapping node is held out.
	longestHold = 15 * time.Minute
)

// recordVerdicts stores what has changed in the judgement of each node, so that
// every coordinator can show it and the next leader can go on from it.
func (d *draft) recordVerdicts() {
	var messages []string
	names := map[string][]string{}
	// This takes all nodes to work out, and matters only to the verdict on one that is away.
	cutOff := slices.ContainsFunc(d.judged, func(n *node) bool { return n.liveness.away() && n.Verdict.State != api.Lost }) && d.cutOffFromMost()
	for _, n := range d.judged {
		verdict := d.verdict(n, d.silences[n.ID], cutOff)
		if !verdict.LastLoss.IsZero() {
			d.wakeAt(verdict.HeldUntil, verdict.LastLoss.Add(calm))
		}
		if !n.sighting.Worked && n.sighting.Reach != model.Unasked {
			d.wakeAt(n.sighting.Since.Add(d.FailureTimeout))
		}
		if verdict == n.Verdict {
			continue
		}
		d.Verdicts = append(d.Verdicts, model.VerdictChange{Node: n.ID, Verdict: verdict})
		for _, message := range news(n.Verdict, verdict) {
			if names[message] == nil {
				messages = append(messages, message)
			}
			names[message] = append(names[message], n.offer.Name)
		}
	}
	const mostEvents = 50 // one step must not wipe out the history
	for _, message := range messages[:min(len(messages), mostEvents)] {
		d.Events = append(d.Events, d.stamp(api.Event{Type: api.EventNode, Nodes: hostlist.Brief(names[message]), Message: message}))
	}
}

// cutOffFromMost reports whether fewer than half of the nodes that were not lost already answer.
func (c *cluster) cutOffFromMost() bool {
	balance := 0
	for _, n := range c.nodes {
		if n.liveness.answering() {
			balance++
		} else if n.Verdict.State != api.Lost {
			balance--
		}
	}
	return balance < 0
}

// verdict judges a node by its liveness and, if it is silent, by what its jobs make of that.
func (c *cluster) verdict(n *node, inJobs silence, cutOff bool) model.Verdict {
	v := forgiven(n)
	v.Drained, v.Faults, v.HeldUntil = n.drained, faults(n), c.heldUntil(n)
	v.DrainReason, v.Unfit, v.Blamed, v.BlamedAt = n.drainReason, brief(n.Status.Unfit), n.blamed, n.blamedAt
	switch {
	case n.liveness == asking, inJobs == undecided, n.liveness == silent && v.State == api.Lost:
		// Nothing new is known.
	case inJobs == kept:
		v.State, v.Reason = api.Detached, "it is out of contact with much of its job, so the coordinator may be the one cut off"
	case inJobs == finishing:
		v.State, v.Reason = api.Detached, "it is out of contact, and its job is finishing and waits for word of its workers"
	case n.liveness.away():
		v.State, v.Reason = api.Lost, n.evidence
	case n.liveness == detached, n.liveness == restarting:
		v.State, v.Reason = api.Detached, n.evidence
	case n.liveness == suspect:
		v.State, v.Reason = api.Suspect, n.evidence
	default:
		v.State, v.Reason = "", ""
	}
	if seen := n.sighting; seen.Worked {
		v.LeaseOnly = false
	} else if n.Alive && seen.Reach != model.Unasked && c.now.Sub(seen.Since) >= c.FailureTimeout {
		v.LeaseOnly = true
	}

	switch {
	case v.State == api.Lost && n.Verdict.State != api.Lost && !n.Status.Left:
		// Mere silence is not held against a node while the coordinator hears few others.
		if v.LastLoss = c.now.UTC(); !cutOff || inJobs == givenUp || n.liveness == gone {
			v.Losses++
		}
	case v.State == "" && !v.LastLoss.IsZero() && c.now.Sub(v.LastLoss) >= calm:
		v.Losses, v.LastLoss = 0, time.Time{}
	}
	return v
}

// forgiven returns a node's stored verdict, less the losses and the blame that an undrain has since forgiven.
func forgiven(n *node) model.Verdict {
	v := n.Verdict
	if v.Undrained != n.Undrained {
		v.Undrained, v.Losses, v.HeldUntil, v.Blamed = n.Undrained, 0, time.Time{}, ""
	}
	return v
}

// heldUntil returns when a flapping node may have ranks again, or zero if it may now.
// One loss is free; each further one doubles the wait that follows the node's return.
func (c *cluster) heldUntil(n *node) time.Time {
	v := forgiven(n)
	if v.State == api.Lost && v.Losses > 1 && !n.liveness.away() {
		v.HeldUntil = c.now.UTC().Add(min(c.FailureTimeout<<min(v.Losses-1, 16), longestHold))
	}
	return c.sooner(time.Time{}, v.HeldUntil)
}

func faults(n *node) string {
	var failed []string
	for _, c := range n.Status.Conditions {
		if c.Health == device.Failed {
			failed = append(failed, describeFault(n.offer, c))
		}
	}
	return strings.Join(failed, "; ")
}

func describeFault(offer *model.Offer, c model.Condition) string {
	d := offer.Devices[c.Device]
	return fmt.Sprintf("%s %d has failed (%s)", d.Kind, d.Index, c.Reason)
}

// news words the differences between two verdicts.
func news(before, after model.Verdict) (messages []string) {
	if after.State != before.State {
		messages = append(messages, strings.TrimSuffix(fmt.Sprintf("%s: %s", cmp.Or(after.State, api.Ready), after.Reason), ": "))
	}
	if after.Drained && (!before.Drained || after.DrainReason != before.DrainReason) {
		messages = append(messages, join(": ", "drained", after.DrainReason))
	}
	if before.Drained && !after.Drained {
		messages = append(messages, "undrained")
	}
	if after.Faults != before.Faults {
		messages = append(messages, cmp.Or(after.Faults, "no device has a fault on record any more"))
	}
	if after.Unfit != before.Unfit {
		messages = append(messages, describeChange("unfit", after.Unfit))
	}
	if after.Blamed != before.Blamed {
		messages = append(messages, describeChange("held out", after.Blamed))
	}
	if after.HeldUntil.After(before.HeldUntil) {
		messages = append(messages, fmt.Sprintf("held out until %s, having been lost %d times", after.HeldUntil.Format(time.RFC3339), after.Losses))
	}
	return messages
}

// describeChange words a condition that has begun for a reason or, with none, has ended.
func describeChange(condition, why string) string {
	if why == "" {
		return "no longer " + condition
	}
	return condition + ": " + why
}
