package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// mostPrograms bounds a head. A job whose members run more takes any launcher.
const mostPrograms = 16

// firstCommand returns the command of a forming job's earliest live launcher.
// One that is on record stays while a live launcher has it, since a launcher
// that has to register again would otherwise lose its job to a later one.
func firstCommand(nodes []*node, recorded []api.Command) []api.Command {
	var first *node
	for _, n := range nodes {
		switch l := n.offer.Launcher; {
		case l == nil || l.Command.Digest == "" || n.liveness.away():
		case slices.Contains(recorded, l.Command):
			return recorded
		case first == nil || n.Registration < first.Registration:
			first = n
		}
	}
	if first == nil {
		return nil
	}
	return []api.Command{first.offer.Launcher.Command}
}

// commandsOf returns one command for each program that the seats' launchers run.
func commandsOf(state *model.State, seats []model.Seat) (commands []api.Command) {
	for _, seat := range seats {
		l := state.Offers[seat.Offer].Launcher
		if l == nil || l.Command.Digest == "" {
			continue
		}
		switch at := slices.IndexFunc(commands, func(c api.Command) bool { return c.Program == l.Command.Program }); {
		case at >= 0:
			commands[at].Varies = commands[at].Varies || commands[at].Digest != l.Command.Digest
		case len(commands) == mostPrograms:
			return nil
		default:
			commands = append(commands, l.Command)
		}
	}
	return commands
}

// provisional returns one of the job's live launchers that has a provisional address, or nil.
func (j *job) provisional() *node {
	if !j.Launched {
		return nil
	}
	for _, n := range j.launchers[j.UID] {
		if n.offer.Provisional && n.liveness == present {
			return n
		}
	}
	return nil
}

// byDeadline brings the end of a last call forward to when the first of the launchers would give up.
func byDeadline(lastCall time.Time, ready []candidate) time.Time {
	for _, c := range ready {
		if l := c.offer.Launcher; l != nil && !l.Deadline.IsZero() && l.Deadline.Before(lastCall) {
			lastCall = l.Deadline
		}
	}
	return lastCall
}

// desertedAfter is how long all of a job's launchers must be silent before it gives way to another.
const desertedAfter = 10 * time.Minute

// watchLaunchers fails a launchers' job that has none left, since nobody else will end it.
//
// Their silence may be the coordinator's own trouble, which must stop no worker. So it
// ends a job that has formed only if one of its machines answers without them, or after a week.
func (j *job) watchLaunchers(o outcome) outcome {
	if !j.Launched {
		return o
	}
	launchers, dead := 0, 0
	for _, n := range j.launchers[j.UID] {
		if launchers++; !n.liveness.away() {
			o.timers.desertedSince, o.head.Deserted = time.Time{}, false
			return o
		}
		// A spare has no worker to harm, so any refusal will do.
		if _, seated := j.plan.NodeRank(n.ID); n.liveness == gone || j.plan != nil && !seated && n.sighting.Reach == model.Refuses {
			dead++
		}
	}
	o.timers.desertedSince = cmp.Or(o.timers.desertedSince, j.now)
	silentFor := j.now.Sub(o.timers.desertedSince)
	o.head.Deserted = silentFor >= desertedAfter
	if dead > 0 && dead == launchers || o.head.Deserted && (j.plan == nil || silentFor >= forgetAfter || j.machineAnswers()) {
		return o.finish(api.Failed, "all of its launchers are gone")
	}
	return o
}

// machineAnswers reports whether another agent on one of the job's machines is in touch.
func (j *job) machineAnswers() bool {
	for _, n := range j.nodes {
		for position := range n.offer.Devices {
			if claim := j.usage.claim(identityOf(n.offer, position)); n.liveness == present && claim != nil && claim.UID == j.UID {
				return true
			}
		}
	}
	return false
}
