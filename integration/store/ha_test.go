//go:build linux

package store

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
)

// noLapse is for the tests in which no lease is meant to expire.
const noLapse = "--failure-timeout=10m"

func TestThreePeersOutliveAnyOne(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	peers := c.StartPeers(3, noLapse)
	tr := trial.New(c, slices.Concat(peers, trial.StartAgents(c, 2)), api.JobSpec{Name: "train", Nodes: 2})

	dead := rig.AwaitLeader(t, peers...)
	others := trial.AllBut(peers, dead)
	tr.Endure("the leader's death", func(*history.Fault) {
		tr.Forget(dead)
		dead.Kill()
		rig.AwaitLeader(t, others...)
	})

	c.Coordinators = []string{dead.Addr, others[0].Addr, others[1].Addr}
	tr.Endure("a drain, to a new agent, with the dead one first in every list", func(f *history.Fault) {
		tr.Observe(c.Agent("node3", "--simulate", "gpu=2"))
		tr.Evict(f, "node1")
		tr.Drain("node1")
	})

	tr.Endure("the dead member's replacement by an empty one", func(*history.Fault) {
		if err := os.RemoveAll(dead.DataDir); err != nil {
			t.Fatal(err)
		}
		dead.Restart()
		tr.Observe(dead)
	})

	// Only the replacement's vote can make a quorum now.
	tr.Endure("a second death, and a restart", func(f *history.Fault) {
		tr.Forget(others[0])
		others[0].Kill()
		tr.Restart(f, "train")
	})
}

func TestOperatorRestartsDrainsAndReadsEvents(t *testing.T) {
	t.Parallel()
	c := rig.NewOpenCluster(t)
	coordinator := c.Coordinator(noLapse)
	agents := trial.StartAgents(c, 3)
	tr := trial.New(c, append(agents, coordinator), api.JobSpec{Name: "train", Nodes: 2, Spares: 1, MaxRestarts: new(1)})
	follow := c.Ctl("events", "train", "--follow")

	tr.Endure("a restart", func(f *history.Fault) {
		f.Jobs = []string{"train"}
		c.Ctl("restart", "train").Succeed()
	})
	follow.Await("a restart was asked for")

	tr.Endure("a drain", func(f *history.Fault) {
		tr.Evict(f, "node1")
		c.Ctl("drain", "node1").Succeed()
	})
	if got := tr.Members("train"); !slices.Equal(got, []string{"node3", "node2"}) {
		t.Errorf("the job is on %v, want the spare in node1's place", got)
	}

	tr.Endure("a drain with no node to take over, until an undrain", func(f *history.Fault) {
		tr.Evict(f, "node2")
		c.Ctl("drain", "node2").Succeed()
		job := c.AwaitJob("train", api.Degraded, 3)
		if job.Generation != 3 || !strings.Contains(job.Reason, "node2 is drained") {
			t.Errorf("degraded in generation %d because %q, want generation 3 and node2 named", job.Generation, job.Reason)
		}
		tr.AwaitAnswer(agents[1], "train")
		c.Ctl("undrain", "node1").Succeed()
	})
	if events := c.Ctl("events").Succeed(); !strings.Contains(events, "undrained") || !strings.Contains(events, "ranks given to node1") {
		t.Errorf("the events lack the undrain and its result:\n%s", events)
	}

	// None of that has used up the one restart.
	fail := func() {
		tr.Retry("the report of an exit", func(ctx context.Context) error {
			return agents[2].Client.Exit(ctx, api.JobRef{Name: "train"}, api.Exit{Generation: tr.Plans["train"].Generation, Status: 7})
		})
	}
	tr.Endure("a worker's failure", func(f *history.Fault) {
		f.Jobs, f.Blamed = []string{"train"}, []string{"node3"}
		fail()
	})
	fail()
	if job := c.AwaitJob("train", api.Failed, 5); job.Restarts != 1 || job.Generation != 5 {
		t.Errorf("failed in generation %d after %d restarts, want 5 and 1", job.Generation, job.Restarts)
	}
}

func TestElasticJobShrinksAndGrowsBack(t *testing.T) {
	t.Parallel()
	c := rig.NewOpenCluster(t)
	coordinator := c.Coordinator(noLapse)
	// With a last call that never ends, only reaching the maximum can grow the job.
	spec := api.JobSpec{Name: "train", MinNodes: 2, MaxNodes: 4, LastCall: new(api.Duration(rig.Patience * 100))}
	tr := trial.New(c, append(trial.StartAgents(c, 4), coordinator), spec)
	for _, node := range []string{"node2", "node1"} {
		tr.Endure("the drain of "+node, func(f *history.Fault) {
			tr.Evict(f, node)
			tr.Drain(node)
		})
	}
	if got := tr.Members("train"); !slices.Equal(got, []string{"node3", "node4"}) {
		t.Errorf("the job has shrunk to %v, want node3 and node4", got)
	}

	tr.Endure("two nodes' return", func(f *history.Fault) {
		f.Jobs = []string{"train"}
		tr.Undrain("node1")
		tr.AwaitJobThat("train", "to wait for more", func(job api.Job) bool { return strings.Contains(job.Reason, "about to grow by node1") })
		tr.Undrain("node2")
	})
	if got := tr.Members("train"); !slices.Equal(got, []string{"node3", "node4", "node1", "node2"}) {
		t.Errorf("the job has grown to %v, want the newcomers last", got)
	}
}
