//go:build linux && bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const (
	fewJobs, manyJobs = 20, 2000
	nodesInJob        = 2
	// waitingJobs is how many jobs ask for more nodes than are free.
	waitingJobs = 5
	submitters  = 8
)

// jobs compares one small job's restart in a cluster of many jobs and in a cluster of few.
func (s *suite) jobs(t *testing.T) {
	few, fewWaiting := s.restartAmong(t, fewJobs)
	many, manyWaiting := s.restartAmong(t, manyJobs)
	s.Add(report.Row{
		What:   fmt.Sprintf("Restart one job among %s, against one among %d (median of %d)", report.Thousands(manyJobs), fewJobs, len(many)),
		Figure: many.median(), Baseline: few.median(), Goal: report.RatioAtMost(1.5),
	})
	s.Add(report.Row{
		What:   fmt.Sprintf("  while %d more jobs wait for nodes", waitingJobs),
		Figure: manyWaiting.median(), Baseline: fewWaiting.median(), Goal: report.RatioAtMost(1.5),
	})
	s.Note("Restart among jobs: every job runs on %d nodes of its own, so the cluster grows with the number of jobs. "+
		"Each sample is another job's, from the request to coordd, through the roll call, until both nodes hold the next generation.", nodesInJob)
}

// restartAmong times restarts in a cluster that is full of jobs, and again once further jobs are waiting for nodes.
func (s *suite) restartAmong(t *testing.T, jobs int) (full, waiting times) {
	trial(t, fmt.Sprint("jobs-", jobs), func(t *testing.T) {
		f := s.sharing(jobs * nodesInJob)
		c := s.startFor(t, f)
		nodes := c.register(c.crowdOf(f))
		c.fill(nodes, jobs)

		measure := func(samples *times, what string, generation int64) {
			c.settle()
			for i := range fewJobs {
				job := api.JobRef{Name: fmt.Sprint("job", i*jobs/fewJobs)}
				restart := func() { rig.Must(t, c.Client.Restart(patient(t), job, generation)) }
				samples.add(t, what, nodes.Time(nodesInJob, crowd.Holding(job.Name, generation+1), c.observe(fmt.Sprint(what, "-", jobs)), restart))
				time.Sleep(quietFor / 2) // so that one restart is over before the next
			}
		}
		measure(&full, "full", 1)
		for i := range waitingJobs {
			c.submit(api.JobSpec{Name: fmt.Sprint("waiting", i), Nodes: nodesInJob})
		}
		measure(&waiting, "waiting", 2)
	})
	return full, waiting
}

// fill gives every node of a crowd to one of so many jobs.
func (c *coordd) fill(nodes *crowd.Nodes, jobs int) {
	ctx := patient(c.t)
	last := crowd.Holding(fmt.Sprint("job", jobs-1), 1)
	took := nodes.Time(nodesInJob, last, c.observe(fmt.Sprint("fill-", jobs)), func() {
		var group errgroup.Group
		group.SetLimit(submitters)
		for i := range jobs {
			spec := api.JobSpec{Name: fmt.Sprint("job", i), Nodes: nodesInJob}
			spec.Select.Names = fmt.Sprintf("node[%d-%d]", i*nodesInJob, (i+1)*nodesInJob-1)
			group.Go(func() error {
				_, err := c.Client.Submit(ctx, spec)
				return err
			})
		}
		rig.Must(c.t, group.Wait())
	})
	c.t.Logf("%d jobs formed in %v", jobs, report.Time(took))
}
