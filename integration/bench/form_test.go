//go:build linux && bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
)

// form times a job's forming from nothing.
func (s *suite) form(t *testing.T) {
	f := formation{fleet: apart(s.nodes), span: "form"}
	for range s.repeats {
		s.formOnce(t, &f)
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("Form %v × 8 (median of %d)", f.fleet, s.repeats),
		Figure: f.product.wall.median(), Baseline: f.baseline.wall.median(), Goal: report.RatioAtMost(1.5),
	})
	s.Add(report.Row{What: "  before that clock: start the nodes, and each asks where etcd is", Figure: f.discovery.median()})
}

// scale is form with the large fleet, and with a small one that is like it in all but size.
func (s *suite) scale(t *testing.T) {
	small := formation{fleet: s.sharing(s.nodes), span: "scale-small"}
	large := formation{fleet: s.sharing(s.large), span: "scale"}
	for range s.largeRepeats {
		s.formOnce(t, &small)
		s.formOnce(t, &large)
	}
	linear := func(ts times) report.Quantity {
		return report.Time(report.Median(ts) * time.Duration(s.large) / time.Duration(s.nodes))
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("Form %v × 8, shared connections (median of %d)", large.fleet, s.largeRepeats),
		Figure: large.product.wall.median(), Baseline: large.baseline.wall.median(), Goal: report.RatioAtMost(1.5),
	})
	s.Add(report.Row{What: "  coordd's own CPU time", Figure: large.product.cpu.median(), Baseline: large.baseline.cpu.median()})
	s.Add(report.Row{
		What:   fmt.Sprintf("  %v with the same sharing", small.fleet),
		Figure: small.product.wall.median(), Baseline: small.baseline.wall.median(),
	})
	s.Add(report.Row{
		What:   fmt.Sprintf("  %v against linear growth from those", large.fleet),
		Figure: large.product.wall.median(), Baseline: linear(small.product.wall), Goal: report.RatioAtMost(1.25),
	})
	s.Add(report.Row{What: "  the bare clients against their own linear growth", Figure: large.baseline.wall.median(), Baseline: linear(small.baseline.wall)})
}

// formation gathers the times of one fleet.
type formation struct {
	fleet fleet
	span  string

	product, baseline samples
	discovery         times
}

// samples are the lengths of some spans, and the coordinator's CPU time in each. In a real cluster only that is shared.
type samples struct{ wall, cpu times }

func (s *samples) take(c *coordd, span string, form func(crowd.Observer) time.Duration) {
	s.wall.add(c.t, "formed", form(func() (stop func()) {
		stopProfile, before := c.observe(span)(), usageOf(c.t, c.PID()).cpu
		return func() {
			s.cpu.add(c.t, "the coordinator's CPU", usageOf(c.t, c.PID()).cpu-before)
			stopProfile()
		}
	}))
}

func (s *suite) formOnce(t *testing.T, f *formation) {
	s.Note("Forming: the job is submitted, and each node has asked coordd over HTTPS where etcd is, before the clock starts. " +
		"Then all at once connect to etcd, probe, register and watch, and the clock stops when the last holds its assignments. " +
		"Bare clients know the address too; they connect, take a lease, put 2 KB and watch, and then all receive one small value.")
	trial(t, fmt.Sprint("bare-", f.fleet.size), func(t *testing.T) {
		c := s.startFor(t, f.fleet)
		bare := crowd.GatherBare(t, c.crowdOf(f.fleet), c.info)
		c.settle()
		f.baseline.take(c, f.span+"-bare", bare.Form)
	})
	trial(t, fmt.Sprint("nodes-", f.fleet.size), func(t *testing.T) {
		c := s.startFor(t, f.fleet)
		spec := training("formed", f.fleet.size)
		c.submit(spec)
		began := time.Now()
		nodes := crowd.Gather(t, c.crowdOf(f.fleet))
		f.discovery.add(t, "found the cluster", time.Since(began))
		c.settle()
		f.product.take(c, f.span, func(observe crowd.Observer) time.Duration {
			return nodes.Time(spec.Nodes, crowd.Holding(spec.Name, 1), observe, nodes.Release)
		})
	})
}
