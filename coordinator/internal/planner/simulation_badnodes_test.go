package planner_test

import (
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/rankcoord/rankcoord/internal/model"
)

func (s *simulation) FailHealthCheck(t *rapid.T) { s.drawHost(t).unfit = "simulated" }

// CrashAgainAndAgain has workers fail in several generations: those of one node, wherever its ranks go, or those of one rank.
func (s *simulation) CrashAgainAndAgain(t *rapid.T) {
	job := s.drawJob(t, s.formed)
	first := drawOne(t, s.seats(job.UID), func(model.Seat) bool { return true }, func(seat model.Seat) string { return seat.Node })
	followsRank := rapid.Bool().Draw(t, "the script's fault")
	for range 3 {
		for _, seat := range s.seats(job.UID) {
			if followsRank && seat.First == first.First || !followsRank && seat.Node == first.Node {
				s.exit(job.UID, seat.First, 1)
			}
		}
		s.pass(3 * time.Second)
	}
}

// Preempt sends SIGTERM to a supervisor, which gives notice and, if it is a launcher's, then leaves.
func (s *simulation) Preempt(t *rapid.T) {
	job := s.drawJob(t, s.formed)
	run := s.Runs[job.UID]
	seat := drawOne(t, run.Plan.Seats, func(seat model.Seat) bool {
		a := s.offeredBy[seat.Offer]
		return a.supervised() && a.connected() && run.Stop == nil && !finished(run, seat) && a.held[job.UID].Generation == s.head(job.UID).Generation
	}, func(seat model.Seat) string { return seat.Node })
	run.Stop = &model.Stop{Leaving: &seat.First}
	s.write()
	if a := s.offeredBy[seat.Offer]; job.Launched {
		a.hung = true // it answers no roll call while its workers save
		s.pass(drawSeconds(t, 0, 20))
		s.leave(a)
	}
}

// heldOutForFailures reports whether a node's verdict has blame that no job has cleared since.
func (c *cluster) heldOutForFailures(id string) bool {
	verdict := c.Nodes[id].Verdict
	for _, head := range c.Heads {
		if slices.ContainsFunc(head.Blame.Evictions, func(e model.Eviction) bool { return e.Node == id && e.Cleared }) {
			return false
		}
	}
	return verdict.Blamed != ""
}

// checkEvictions lets a node give way only for two failures, the last of them its own, and only to one that takes its seat.
func (c *cluster) checkEvictions(change model.JobChange, before *model.Head) {
	head := change.Head
	for _, e := range head.Blame.Evictions {
		if slices.ContainsFunc(before.Blame.Evictions, func(old model.Eviction) bool { return old.Node == e.Node && old.At.Equal(e.At) }) {
			continue
		}
		run := c.Runs[head.UID]
		at, _ := run.Plan.NodeRank(e.Node)
		_, stays := change.Plan.NodeRank(e.Node)
		if head.Failures < 2 || run.Plan.Holder(run.Stop.Failure.Rank) != at || stays || change.Plan.Seats[at].Node != e.Successor {
			c.t.Fatalf("job %s records %+v, which is not what has happened", head.Job, e)
		}
	}
}

// stepIsShort reports whether a job of a Slurm step has a member that is not well.
func (c *cluster) stepIsShort(job *model.Job) bool {
	return slices.ContainsFunc(c.seats(job.UID), func(seat model.Seat) bool {
		return c.head(job.UID).StepArrived && (!c.well(c.offeredBy[seat.Offer]) || c.Nodes[seat.Node].Status.Unfit != "" || len(c.Nodes[seat.Node].Status.Conditions) > 0)
	})
}
