package planner

import (
	"slices"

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
		case l == nil || l.Command.Digest == "" || n.standing == gone || n.standing == silent:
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

// runsAnotherCommand reports whether a node is a launcher that has no ranks in the job and may be given none.
func (j *jobStep) runsAnotherCommand(n *node) bool {
	if n.offer.Launcher == nil {
		return false
	}
	if at, seated := j.current.NodeRank(n.ID); seated && j.state.Offers[j.current.Seats[at].Offer].Life() == n.offer.Life() {
		return false
	}
	h := &j.head
	return !n.offer.Launcher.Fits(&api.Job{Spec: *j.spec, State: h.State, Generation: h.Generation, Nodes: h.Nodes, Commands: h.Commands})
}
