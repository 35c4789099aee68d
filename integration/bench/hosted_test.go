//go:build linux && bench

package bench

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const hostName, hostedJob = "host", "formed"

// hosted times the forming of a job whose coordinator is in one of its launchers.
func (s *suite) hosted(t *testing.T) {
	var product, baseline samples
	guests := crowd.Config{Size: s.nodes - 1, Share: 1}
	for range s.repeats {
		trial(t, "bare", func(t *testing.T) {
			c, _ := s.startHost(t)
			guests.Secret = c.cluster.Secret
			baseline.take(c, "hosted-bare", crowd.GatherBare(t, guests, c.info).Form)
		})
		trial(t, "launchers", func(t *testing.T) {
			c, line := s.startHost(t)
			guests.Secret = c.cluster.Secret
			product.take(c, "hosted", crowd.GatherLaunchers(t, guests, line).Form)
			c.awaitCopies()
			if job := c.job(hostedJob); job.State != api.Running || job.Generation != 1 {
				t.Fatalf("the job has not kept its first generation: it is %s in generation %d: %s", job.State, job.Generation, job.Reason)
			}
		})
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("Form %s launchers × 8 on a hosted coordinator (median of %d)", report.Thousands(s.nodes), s.repeats),
		Figure: product.wall.median(), Baseline: baseline.wall.median(), Goal: report.RatioAtMost(1.5),
	})
	s.Add(report.Row{What: "  the host's own CPU time", Figure: product.cpu.median(), Baseline: baseline.cpu.median()})
	s.Note("Hosted: the host is a real `coordctl run` with a secret and the default timeout, which is waiting for the others. " +
		"Those run the launcher's own supervisor and agent in one process, with 8 made-up GPUs each. They answer the leader's pings, but join no gossip pool and start no workers. " +
		"They have probed, but the clock starts before any has connected, and stops when the last has its workers' assignments. Two then copy the store. " +
		"Bare clients use the same one port of an identical fresh host, and do what they do beside simulated nodes.")
}

// startHost returns once the launcher on the endpoint has registered, and the command line of its job's launchers.
func (s *suite) startHost(t *testing.T) (*coordd, []string) {
	cluster, endpoint := rig.NewCluster(t), rig.Addr(t)
	cluster.Coordinators = []string{endpoint}
	line := []string{
		fmt.Sprint("--nnodes=", s.nodes), "--nproc-per-node=8", fmt.Sprint("--parallel=tp=8,pp=", stages),
		"--rdzv-endpoint=" + endpoint, "--rdzv-id=" + hostedJob, "sleep", "1000",
	}
	c := &coordd{t: t, suite: s, cluster: cluster, Server: &rig.Server{Addr: endpoint, Client: cluster.Client()}}
	if s.profiles == "" {
		c.Process = rig.Start(t, cluster.Env, append(append(coordctlRun(), "--name", hostName, "--simulate", crowd.GPUs), line...)...)
	} else {
		c.profiler = rig.Addr(t)
		c.Process = startRole(t, cluster.Env, profiledHost, append([]string{c.profiler}, line...)...)
	}
	c.Await("ready: " + hostName)
	c.connect()
	return c, line
}

// awaitCopies returns once three launchers have the store.
func (c *coordd) awaitCopies() {
	rig.Eventually(c.t, "three copies of the store", func() error {
		list, err := c.etcd.MemberList(patient(c.t))
		if err != nil {
			return err
		}
		voters := 0
		for _, member := range list.Members {
			if !member.IsLearner {
				voters++
			}
		}
		if voters != 3 {
			return fmt.Errorf("it has %d", voters)
		}
		return nil
	})
}

// runHost stands in for the launcher on the endpoint, in a process that can be profiled.
func runHost(line []string) error {
	ctx := context.Background()
	l, err := crowd.NewLauncher(ctx, hostName, os.Getenv("COORD_SECRET"), line, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err == nil {
		err = l.Found(ctx)
	}
	if err != nil {
		return err
	}
	return l.Run(ctx, func([]api.Assignment) {})
}
