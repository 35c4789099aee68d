//go:build linux && bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
)

// herd restarts coordd under a running job: first at once, and then after every node has given up its lease.
func (s *suite) herd(t *testing.T) {
	f := apart(s.nodes)
	c := s.startFor(t, f)
	nodes, spec := c.register(c.crowdOf(f)), training("herded", f.size)
	c.run(nodes, spec, crowd.Unobserved)
	s.weighAtRest(t, c, f)
	// A restarted etcd gives each lease its full time again, and a new leader then gives each node as much.
	aftermath := func() int {
		c.AwaitReady()
		return c.countLosses(3 * f.timeout)
	}

	c.Restart()
	losses := aftermath()
	c.Kill()
	nodes.Await(crowd.Unregistered)
	back := nodes.Time(f.size, crowd.Registered, crowd.Unobserved, c.Restart)
	losses += aftermath()

	job := c.job(spec.Name)
	s.Add(report.Row{
		What:   fmt.Sprintf("kill -9 and restart coordd under %v, twice: losses", f),
		Figure: report.Count(float64(losses)), Goal: report.AtMost(report.Count(0)),
	})
	s.Add(report.Row{What: "  generations that it cost", Figure: report.Count(float64(job.Generation - 1)), Goal: report.AtMost(report.Count(0))})
	s.Add(report.Row{What: "  from the second start until all have registered again", Figure: report.Time(back)})
	s.Note("Restart: once at once, and once after every node has given up its lease. A loss is an event that declares one or more nodes lost.")
	c.failWorker(nodes, job, crowd.Unobserved) // which fails unless every node's watch works again
}

// weighAtRest reports what a fleet costs while it only keeps its connections and leases.
func (s *suite) weighAtRest(t *testing.T, c *coordd, f fleet) {
	span, before := s.span(20*time.Second), usageOf(t, c.PID())
	time.Sleep(span)
	after := usageOf(t, c.PID())
	s.Add(report.Row{What: fmt.Sprintf("coordd with its etcd, under %v at rest: resident", f), Figure: report.Bytes(after.resident)})
	s.Add(report.Row{What: "  share of a core", Figure: report.Percent((after.cpu - before.cpu).Seconds() / span.Seconds())})
}
