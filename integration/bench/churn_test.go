//go:build linux && bench

package bench

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const (
	churnPace = 100 * time.Millisecond
	// Each gauge is read so many times. A tenth of an hour spans several compactions of the store.
	churnReadings, churnWindow = 100, 10
	// flat is the most that a gauge may grow in the second half.
	flat = 1.1
)

// gauge is something that must not grow.
type gauge struct {
	what     string
	unit     func(float64) report.Quantity
	read     func() float64
	readings []float64
}

// around returns the gauge's level at a fraction of the way through.
func (g *gauge) around(fraction float64) report.Quantity {
	first := int(fraction * (churnReadings - churnWindow))
	return g.unit(report.Median(g.readings[first : first+churnWindow]))
}

// churn makes and deletes jobs, and looks for anything that grows.
func (s *suite) churn(t *testing.T) {
	f := apart(stages - 1)
	c := s.startFor(t, f)
	nodes, agent := c.register(c.crowdOf(f)), c.cluster.Agent("real", "--simulate", "gpu=8")
	gauges := []*gauge{
		{what: "coordd memory", unit: report.Bytes, read: func() float64 { return usageOf(t, c.PID()).private }},
		{what: "coordd goroutines", unit: report.Count, read: func() float64 { return c.goroutines("https://" + c.Addr) }},
		{what: "agent memory", unit: report.Bytes, read: func() float64 { return usageOf(t, agent.PID()).private }},
		{what: "agent goroutines", unit: report.Count, read: func() float64 { return c.goroutines("http://" + agent.Addr) }},
		{what: "the store's file", unit: report.Bytes, read: func() float64 { return float64(c.storeStatus().DbSize) }},
	}

	pace := time.NewTicker(churnPace)
	defer pace.Stop()
	jobs, began := 0, time.Now()
	for reading := 1; reading <= churnReadings; reading++ {
		for ; time.Since(began) < s.churnSpan/churnReadings*time.Duration(reading); <-pace.C {
			jobs++
			c.cycle(nodes, agent, training(fmt.Sprint("job", jobs), stages))
		}
		for _, g := range gauges {
			g.readings = append(g.readings, g.read())
		}
		if reading%churnWindow == 0 {
			t.Logf("%d%% done, %d jobs", 100*reading/churnReadings, jobs)
		}
	}
	c.profileHeap("churn")

	s.Add(report.Row{What: fmt.Sprintf("Jobs of %d nodes made and deleted in %v", stages, s.churnSpan), Figure: report.Count(float64(jobs))})
	for _, g := range gauges {
		s.Add(report.Row{
			What:   fmt.Sprintf("  %s, end against middle (%v at the start, at most %v)", g.what, g.around(0), g.unit(slices.Max(g.readings))),
			Figure: g.around(1), Baseline: g.around(0.5), Goal: report.RatioAtMost(flat),
		})
	}
	s.Note("Churn: each job has a new name, and runs on %d simulated nodes and one real agent. Start, middle and end are medians over a tenth of the time. "+
		"Memory is resident, without mapped files such as the store's. "+
		"The store keeps minutes of history, so it is still filling at the start, and throughout a short run.", f.size)
}

// cycle takes one job from its submission, through a worker's fetch, to its end.
func (c *coordd) cycle(nodes *crowd.Nodes, agent *rig.Server, spec api.JobSpec) {
	ctx, cancel := context.WithTimeout(c.t.Context(), crowd.Patience)
	defer cancel()
	_, err := c.Client.Submit(ctx, spec)
	rig.Must(c.t, err)
	nodes.Await(crowd.Holding(spec.Name, 1))
	job := api.JobRef{Name: spec.Name}
	agent.Fetch(api.Worker{Job: job})
	rig.Must(c.t, c.Client.Delete(ctx, job))
	nodes.Await(crowd.Jobless)
}

func (c *coordd) goroutines(server string) float64 {
	metrics, err := get(c.t, c.cluster.Secret, server+"/metrics")
	rig.Must(c.t, err)
	return numberAfter(c.t, string(metrics), "go_goroutines")
}
