//go:build linux

package work

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestAnUnfitNodeGetsNoRanks(t *testing.T) {
	s := newSite(t)
	check := fmt.Sprintf(`cd '%s' && echo $COORD_CHECK >> checks-$COORD_NODE && ! cat bad-$COORD_NODE`, s.job.Dir)
	var supervisors []*rig.Process
	for _, name := range []string{"a", "b", "c", "d"} {
		s.agents[name] = s.Agent(name, "--health-check", check, "--health-check-interval", "1h")
		supervisors = append(supervisors, s.work(name))
	}
	s.Submit("llama", "nodes: 2, device: cpu, max_restarts: 0")
	s.job.Expect(1, "NODE", "a", "b")

	// The roll call finds b bad, and c is found bad before its workers start.
	s.job.Write("bad-b", "link down")
	s.job.Write("bad-c", "too hot")
	s.job.Exit(1, 1, 1)
	s.job.Expect(3, "NODE", "a", "d")
	if _, err := os.Stat(filepath.Join(s.job.Dir, "worker-2-1")); err == nil {
		t.Error("a worker ran on a node whose check fails")
	}
	s.Contains(s.job.Read("checks-b"), "start\nstart\nroll-call\n")
	s.Contains(s.Ctl("nodes").Succeed(), "b: unfit: its health check failed: link down", "c: unfit: its health check failed: too hot")
	s.job.Succeed(supervisors...)
}

func TestSIGTERMToWorkIsAPlannedMove(t *testing.T) {
	s := newSite(t, "a", "b")
	s.job = s.job.Script(`trap 'exit 0' TERM` + rig.Puppet)
	s.Submit("llama", "nodes: 2, procs_per_node: 1, max_restarts: 0")
	a, b := s.work("a"), s.work("b")
	workers := s.job.Workers(1)
	b.Signal(syscall.SIGTERM)
	rig.ExpectEnd(t, b, 128+int(syscall.SIGTERM))
	s.awaitGone(workers...)
	if job := s.AwaitJob("llama", api.Running, 2); job.Restarts != 0 || job.Failure != nil {
		t.Errorf("the move counts as a failure: %+v", job)
	}
	b = s.work("b")
	s.job.Workers(2)
	s.job.Succeed(a, b)
}

func TestOnlyANodeThatHasGoneIsForgotten(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t).WithCoordinator("--failure-timeout", "2s")
	agent := c.Agent("a")
	c.Form("llama", "a", "nodes: 1")
	c.Refused(c.Ctl("forget", "a"), 1, "only a lost node can be forgotten")
	c.Refused(c.Ctl("drain", "a", "--reason", "two\nlines"), 2, "one line")

	agent.Signal(syscall.SIGSTOP) // as silent as a dead machine
	c.Ctl("restart", "llama").Succeed()
	c.AwaitNode("a", "to be lost", func(n api.Node) bool { return n.State == api.Lost })
	c.Ctl("drain", "a").Succeed()
	c.Refused(c.Ctl("forget", "a"), 1, "still has ranks in job llama")
	c.Ctl("delete", "llama").Succeed()
	rig.Eventually(t, "a to be forgotten", func() error { return c.Client().Forget(t.Context(), "a") })
	nodes, err := c.Client().Nodes(t.Context())
	c.Must(err)
	c.Equal("the nodes", nodes, []api.Node{})

	agent.Signal(syscall.SIGCONT)
	c.Equal("whether it is drained on its return", c.AwaitReadyNode("a").Drained, false)
}
