//go:build linux && bench

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// million weighs and times the commands whose output grows with a job, on the largest job that there can be.
func (s *suite) million(t *testing.T) {
	nodes, commands := api.MaxNodes, []string{
		"ranks -o json", "groups --all", "groups --all -o json", "ranks", "ranks --all",
		"nodes", "nodes -o json", "status", "export hostfile", "export ranktable",
	}
	if s.quick {
		nodes, commands = api.MaxNodes/16, commands[:2]
	}
	c := s.startInert(t, nodes, api.MaxRanks/nodes)
	c.submit(training("million", nodes))
	c.cluster.AwaitJob("million", api.Running, 1)
	c.settle()
	for _, command := range commands {
		took, peak, written := c.weigh(strings.Fields(command)...)
		s.Add(report.Row{
			What:   fmt.Sprintf("coordctl %s at %s ranks: resident at its peak", command, report.Thousands(api.MaxRanks)),
			Figure: report.Bytes(peak), Goal: report.AtMost(report.Bytes(200e6)),
		})
		s.Add(report.Row{What: fmt.Sprintf("  time to write its %v", report.Bytes(written)), Figure: report.Time(took)})
	}
	s.Note("A million ranks: the real coordctl asks a real coordd over TLS about a job with tp=8 and pp=16 on %s nodes of %d made-up GPUs, "+
		"which have registered but run nothing. The output goes to a pipe, and the peak is the kernel's VmHWM, read every %v.",
		report.Thousands(nodes), api.MaxRanks/nodes, weighEvery)
}

// startInert starts a coordinator that has nodes with no agents.
func (s *suite) startInert(t *testing.T, nodes, gpus int) *coordd {
	c := s.startCoordd(t, rig.NewCluster(t), "--failure-timeout", "1h")
	crowd.RegisterInert(t, crowd.Config{Coordinator: c.Addr, Secret: c.cluster.Secret, Size: nodes}, c.info, gpus)
	return c
}

const weighEvery = 5 * time.Millisecond

// weigh runs coordctl. It reads the peak as it goes, because the one that wait reports includes this process's own.
func (c *coordd) weigh(args ...string) (took time.Duration, peak, written float64) {
	var output byteCount
	began := time.Now()
	p := rig.Program{
		Argv: append([]string{rig.Binary("coordctl")}, args...), Env: c.cluster.With("COORD_COORDINATOR=" + c.Addr).Env, Stdout: &output,
	}.Start(c.t)
	proc, _ := procfs.NewProc(p.PID()) // it may have ended already
	for {
		if status, err := proc.NewStatus(); err == nil {
			peak = max(peak, float64(status.VmHWM))
		}
		select {
		case <-p.Done():
			took = time.Since(began)
			p.Succeed()
			return took, peak, float64(output)
		case <-time.After(weighEvery):
		}
	}
}

type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}
