//go:build linux && bench

package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator"
	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// members is the size of the jobs on real agents.
const members = 4

// failover times the recovery from each fault, on real binaries with the default timeout.
func (s *suite) failover(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, fault := range []struct {
		name, what string
		goal       time.Duration
		measure    func(t *testing.T, calm time.Duration) time.Duration
	}{
		{"silent", "Replace a node that goes silent", 7 * time.Second, s.replaceSilent},
		{"drain", "Replace a drained node", 300 * time.Millisecond, s.replaceDrained},
		{"leader", "Form a job after kill -9 of the leader of three", 8 * time.Second, formWithoutLeader},
	} {
		var took times
		for range s.repeats {
			// Gossip has time to work, and the fault may come at any point between two renewals.
			calm := time.Second + time.Duration(random.Int64N(int64(coordinator.DefaultFailureTimeout/3)))
			trial(t, fault.name, func(t *testing.T) { took.add(t, "recovered", fault.measure(t, calm)) })
		}
		if len(took) > 0 { // unless -run has left it out
			s.Add(report.Row{
				What:   fmt.Sprintf("%s (median of %d, worst %v)", fault.what, len(took), report.Time(slices.Max(took))),
				Figure: took.median(), Goal: report.AtMost(report.Time(fault.goal)),
			})
		}
	}
	s.Note("Failover: real binaries with gossip and the default timeout, and a job of %d nodes. "+
		"The clock stops when a waiting worker on every node has its assignment. A silent node is one stopped by SIGSTOP.", members)
}

func (s *suite) replaceSilent(t *testing.T, calm time.Duration) time.Duration {
	c := s.startCoordd(t, rig.NewCluster(t))
	took := c.replace(calm, func(victim *rig.Server) { victim.Signal(syscall.SIGSTOP) })
	if c.settle(); c.newLosses() == 0 {
		t.Fatal("a true loss was not counted, so the benchmarks that count false ones prove nothing")
	}
	return took
}

func (s *suite) replaceDrained(t *testing.T, calm time.Duration) time.Duration {
	c := s.startCoordd(t, rig.NewCluster(t))
	return c.replace(calm, func(victim *rig.Server) { rig.Must(t, c.Client.Drain(patient(t), victim.Name)) })
}

// replace returns how long after a fault on one of a job's nodes its spare has taken over.
func (c *coordd) replace(calm time.Duration, fault func(victim *rig.Server)) time.Duration {
	agents := startAgents(c.cluster, members+1)
	c.submit(api.JobSpec{Name: "replaced", Nodes: members, Spares: 1})
	c.cluster.AwaitJob("replaced", api.Running, 1)
	c.settle()
	job := c.job("replaced")
	at := slices.IndexFunc(agents, func(a *rig.Server) bool { return !slices.Contains(job.Spares, a.Name) })
	victim := agents[at]
	worker := api.Worker{Job: api.JobRef{Name: job.Name}, After: job.Generation}
	return timeFetches(c.t, slices.Delete(agents, at, at+1), worker, calm, func() { fault(victim) })
}

// formWithoutLeader returns how long after the leader's death a job that is submitted then has formed.
func formWithoutLeader(t *testing.T, calm time.Duration) time.Duration {
	cluster := rig.NewCluster(t)
	peers := cluster.StartPeers(3)
	for _, peer := range peers {
		peer.AwaitReady()
	}
	agents, client, leader := startAgents(cluster, members), cluster.Client(), rig.AwaitLeader(t, peers...)
	spec := api.JobSpec{Name: "orphan", Nodes: members}
	return timeFetches(t, agents, api.Worker{Job: api.JobRef{Name: spec.Name}}, calm, func() {
		leader.Kill()
		rig.Eventually(t, "the job to be accepted", func() error {
			_, err := client.Submit(patient(t), spec)
			return err
		})
	})
}

func startAgents(cluster *rig.Cluster, count int) (agents []*rig.Server) {
	for i := range count {
		agents = append(agents, cluster.Agent(crowd.Name(i), "--simulate", "gpu=8"))
	}
	return agents
}

// timeFetches has a worker wait at each agent. After a calm it calls act, and
// returns how long it is from then until every worker has its assignment.
func timeFetches(t *testing.T, agents []*rig.Server, worker api.Worker, calm time.Duration, act func()) time.Duration {
	group, ctx := errgroup.WithContext(patient(t))
	fetched := make([]time.Time, len(agents))
	for i, agent := range agents {
		group.Go(func() error {
			_, err := agent.Client.Fetch(ctx, worker)
			fetched[i] = time.Now()
			return err
		})
	}
	time.Sleep(calm)
	began := time.Now()
	act()
	rig.Must(t, group.Wait())
	if slices.MinFunc(fetched, time.Time.Compare).Before(began) {
		t.Fatal("a worker had its assignment before the fault")
	}
	return slices.MaxFunc(fetched, time.Time.Compare).Sub(began)
}
