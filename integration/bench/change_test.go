//go:build linux && bench

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// samplesInTrial is how often a crowd that is dear to gather is measured.
const samplesInTrial = 3

// change times the new generations of a job whose nodes are registered.
func (s *suite) change(t *testing.T) {
	f := apart(s.nodes)
	var broadcast, submit, drain, failure, supervisedFailure times
	for range s.repeats {
		trial(t, "bare", func(t *testing.T) {
			c := s.startFor(t, f)
			bare := crowd.GatherBare(t, c.crowdOf(f), c.info)
			bare.Form(crowd.Unobserved)
			for range samplesInTrial {
				c.settle()
				broadcast.add(t, "broadcast", bare.Broadcast(c.observe("broadcast-bare")))
			}
		})
		trial(t, "nodes", func(t *testing.T) {
			c := s.startFor(t, f)
			nodes := c.register(c.crowdOf(apart(f.size + 1)))
			for i := range samplesInTrial {
				spec := training(fmt.Sprint("job", i), f.size)
				spec.Spares = 1
				submit.add(t, "submit", c.run(nodes, spec, c.observe("submit")))
				drain.add(t, "drain", c.drainOne(nodes, c.job(spec.Name), c.observe("drain")))
				failure.add(t, "failure", c.failWorker(nodes, c.job(spec.Name), c.observe("failure")))
				c.clear(nodes, spec.Name)
			}
			nodes.Supervise()
			for i := range samplesInTrial {
				spec := training(fmt.Sprint("supervised", i), f.size)
				c.run(nodes, spec, crowd.Unobserved)
				supervisedFailure.add(t, "supervised failure", c.failWorker(nodes, c.job(spec.Name), c.observe("supervised")))
				c.clear(nodes, spec.Name)
			}
		})
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("Submit a job to %v (median of %d)", f, len(submit)),
		Figure: submit.median(), Baseline: broadcast.median(), Goal: report.RatioAtMost(4),
	})
	s.Add(report.Row{What: "  drain one of them for a spare", Figure: drain.median(), Baseline: broadcast.median(), Goal: report.RatioAtMost(3)})
	s.Add(report.Row{
		What:   "  a worker fails, under `run` or `work`",
		Figure: supervisedFailure.median(), Baseline: broadcast.median(), Goal: report.RatioAtMost(5),
	})
	s.Add(report.Row{What: "  a worker fails, on nodes that have never had a supervisor", Figure: failure.median(), Baseline: broadcast.median()})
	s.Note("Submit, drain and failure: from the request, or the worker's report, until every node holds the new generation. " +
		"After a failure every node first probes its devices and answers a roll call. No workers run. " +
		"The baseline is one small value reaching as many watchers.")
}

// drainOne returns how long a job takes to move a node's ranks to its spare. It undrains the node afterwards.
func (c *coordd) drainOne(nodes *crowd.Nodes, job api.Job, observe crowd.Observer) time.Duration {
	victim := crowd.Name(job.Nodes / 2)
	if slices.Contains(job.Spares, victim) {
		victim = crowd.Name(job.Nodes/2 + 1)
	}
	took := c.renew(nodes, job, observe, func() { rig.Must(c.t, c.Client.Drain(patient(c.t), victim)) })
	rig.Must(c.t, c.Client.Undrain(patient(c.t), victim))
	c.settle()
	return took
}

func (c *coordd) failWorker(nodes *crowd.Nodes, job api.Job, observe crowd.Observer) time.Duration {
	return c.renew(nodes, job, observe, func() { nodes.Fail(job) })
}

// renew returns the time from its cause until a job's nodes all hold its next generation.
func (c *coordd) renew(nodes *crowd.Nodes, job api.Job, observe crowd.Observer, cause func()) time.Duration {
	c.settle()
	defer c.settle()
	return nodes.Time(job.Nodes, crowd.Holding(job.Name, job.Generation+1), observe, cause)
}
