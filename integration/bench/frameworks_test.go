//go:build linux && bench

package bench

import (
	"fmt"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// frameworks compares a generation of the jobs whose workers are told of all the others with one of a plain job.
func (s *suite) frameworks(t *testing.T) {
	f := apart(s.nodes)
	took, received := map[string]*times{}, map[string][]float64{}
	jobs := []struct {
		name      string
		framework api.Framework
		procs     int
	}{{"plain", api.Torch, 8}, {"Paddle", api.Paddle, 8}, {"Paddle with 4 ranks a node", api.Paddle, 4}, {"MindSpore", api.MindSpore, 8}}
	trial(t, "nodes", func(t *testing.T) {
		c := s.startFor(t, f)
		cfg := c.crowdOf(f)
		cfg.Devices, cfg.Metered = "npu=8", true
		nodes := c.register(cfg)
		for i, job := range jobs {
			spec := api.JobSpec{Name: fmt.Sprint("job", i), Nodes: f.size, ProcsPerNode: job.procs, Framework: job.framework}
			c.run(nodes, spec, c.observe(fmt.Sprint("first-", job.framework)))
			took[job.name] = new(times)
			for range samplesInTrial {
				before, status := nodes.Received(), c.job(spec.Name)
				restart := func() { rig.Must(t, c.Client.Restart(patient(t), api.JobRef{Name: spec.Name}, status.Generation)) }
				took[job.name].add(t, job.name, c.renew(nodes, status, c.observe(fmt.Sprint("restart-", job.framework)), restart))
				received[job.name] = append(received[job.name], float64(nodes.Received()-before))
			}
			c.clear(nodes, spec.Name)
		}
	})
	for _, job := range jobs[1:] {
		s.Add(report.Row{
			What:   fmt.Sprintf("Restart %v of %s, against a plain job (median of %d)", f, job.name, samplesInTrial),
			Figure: took[job.name].median(), Baseline: took["plain"].median(),
		})
		s.Add(report.Row{What: "  bytes to one agent", Figure: report.Bytes(report.Median(received[job.name])), Baseline: report.Bytes(report.Median(received["plain"]))})
	}
	s.Note("Frameworks: the nodes have 8 made-up NPUs. A restart is timed from the request until every node holds the next generation, " +
		"for MindSpore with its own copy of the rank table on this machine's disk. Bytes are all that one node receives from etcd and coordd, TLS included. " +
		"Paddle's list of endpoints is left out where it would exceed 128 KiB, as it does at 8,192 ranks.")
}
