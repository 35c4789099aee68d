//go:build linux

package work

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// site is a cluster whose agents each have two simulated GPUs, and a folder for workers.
type site struct {
	*rig.Cluster
	job    *rig.Job
	agents map[string]*rig.Server
}

func newSite(t *testing.T, nodes ...string) *site {
	t.Parallel()
	s := &site{Cluster: rig.NewCluster(t).WithCoordinator("--failure-timeout", "60s"), agents: map[string]*rig.Server{}}
	s.job = rig.NewJob(t).With("COORD_TOKEN=" + s.Token(trust.Worker))
	for _, name := range nodes {
		s.agents[name] = s.Agent(name, "--simulate", "gpu=2")
	}
	return s
}

func (s *site) start(node string, command []string, after ...string) *rig.Process {
	j := s.job.With("NODE=" + node)
	j.Launcher = slices.Concat([]string{rig.Binary("coordctl")}, command, []string{"--agent", s.agents[node].Addr}, after)
	return j.Start()
}

func (s *site) work(node string) *rig.Process {
	return s.start(node, []string{"work", "--job", "llama"})
}

func (s *site) env(node string, flags ...string) *rig.Process {
	return s.start(node, []string{"env", "llama"}, append(flags, "--")...)
}

func (s *site) awaitGone(workers ...rig.Environ) {
	rig.Eventually(s.T, "the workers to go", func() error {
		if slices.ContainsFunc(workers, func(w rig.Environ) bool { return rig.Lives(w["PID"]) }) {
			return errors.New("one is running")
		}
		return nil
	})
}

func TestWorkRunsEveryGeneration(t *testing.T) {
	s := newSite(t, "a", "b", "c")
	a, b, c := s.work("a"), s.work("b"), s.work("c")
	a.Await("there is no job")
	s.Submit("llama", "nodes: 2, spares: 1")
	s.job.Expect(1, "NODE", "a", "a", "b", "b")
	c.Await("as a spare")
	a.Await("devices=gpu:0,1")

	s.job.Exit(1, 3, 7)
	s.job.Expect(2, "NODE", "a", "a", "b", "b")
	a.Await("rank 3 on b exited with status 7")
	s.Ctl("drain", "a").Succeed()
	s.job.Expect(3, "NODE", "c", "c", "b", "b")
	s.job.Succeed(a, b, c)
	s.job.ExpectNoGeneration(4)

	rig.ExpectEnd(t, s.work("b"), 1, "has already succeeded, so nothing was run")
}

func TestWorkEndsWithItsJob(t *testing.T) {
	s := newSite(t, "a")
	s.Submit("llama", "nodes: 1, max_restarts: 0")
	failing := s.work("a")
	s.job.Workers(1)
	s.job.Exit(1, 1, 42)
	rig.ExpectEnd(t, failing, 42, "job llama failed", "rank 1 on a", "last words of 1-1")

	s.Ctl("delete", "llama").Succeed()
	s.Submit("llama", "nodes: 1")
	s.job = s.job.Again()
	deleted := s.work("a")
	workers := s.job.Workers(1)
	s.Ctl("delete", "llama").Succeed()
	rig.ExpectEnd(t, deleted, 1, "deleted")
	s.awaitGone(workers...)
}

func TestWorkNeedsAToken(t *testing.T) {
	s := newSite(t, "a")
	s.Submit("llama", "nodes: 1")
	s.job = s.job.With("COORD_TOKEN=")
	rig.ExpectEnd(t, s.work("a"), 1, "worker token")
	s.job.ExpectNoGeneration(1)
}

func TestARankHasOneSupervisor(t *testing.T) {
	s := newSite(t, "a")
	s.Submit("llama", "nodes: 1")
	first := s.work("a")
	s.job.Workers(1)
	rig.ExpectEnd(t, s.work("a"), 1, "is running rank 0 here")
	rig.ExpectEnd(t, s.env("a", "--local-rank", "1"), 1, "is running rank 1 here")
	s.job.Succeed(first)
}

func TestTheJobHearsOfASupervisorsEnd(t *testing.T) {
	for name, how := range map[string]struct {
		start  func(*site) *rig.Process
		signal syscall.Signal
	}{
		"work killed":      {func(s *site) *rig.Process { return s.work("a") }, syscall.SIGKILL},
		"work interrupted": {func(s *site) *rig.Process { return s.work("a") }, syscall.SIGINT},
		"env killed":       {func(s *site) *rig.Process { return s.env("a") }, syscall.SIGKILL},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "a")
			s.Submit("llama", "nodes: 1, procs_per_node: 1")
			supervisor := how.start(s)
			workers := s.job.Workers(1)
			supervisor.Signal(how.signal)
			failure := s.AwaitJob("llama", api.Running, 2).Failure
			s.Equal("the status", failure.Status, 128+int(how.signal))
			s.Contains(failure.Output, "its supervisor")
			s.awaitGone(workers...)

			again := how.start(s)
			s.job.Workers(2)
			s.job.Succeed(again)
		})
	}
}

func TestWorkersOutliveTheirAgent(t *testing.T) {
	s := newSite(t, "a", "b")
	s.Submit("llama", "nodes: 2")
	a, b := s.work("a"), s.work("b")
	s.job.Workers(1)
	s.RestartAgent(s.agents["a"])

	// The other node's workers finish while their agent is away.
	s.agents["b"].Kill()
	b.Await("lost the agent")
	s.job.Write("succeed", "")
	s.awaitGone(s.job.Workers(1)...)
	s.RestartAgent(s.agents["b"])
	s.job.Succeed(a, b)
	s.Equal("the last generation", s.AwaitJob("llama", api.Succeeded, 1).Generation, int64(1))
}

func TestASupervisorThatDiesWhileItsAgentIsAwayIsMissed(t *testing.T) {
	s := newSite(t, "a")
	s.Submit("llama", "nodes: 1")
	supervisor := s.work("a")
	s.job.Workers(1)
	s.agents["a"].Kill()
	supervisor.Kill()
	s.RestartAgent(s.agents["a"])
	s.Contains(s.AwaitJob("llama", api.Running, 2).Failure.Output, "its supervisor")
}

func TestEnvStopsItsCommandWhenTheGenerationEnds(t *testing.T) {
	for name, end := range map[string]struct {
		cause func(*site)
		why   string
	}{
		"drain":   {func(s *site) { s.Ctl("drain", "a").Succeed() }, "has ended"},
		"restart": {func(s *site) { s.Ctl("restart", "llama").Succeed() }, "has ended"},
		"delete":  {func(s *site) { s.Ctl("delete", "llama").Succeed() }, "has been deleted"},
		"failure": {func(s *site) { s.job.Exit(1, 1, 5) }, "rank 1 on a exited with status 5"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "a", "b")
			s.Submit("llama", "nodes: 1")
			// Its status of 0 must not pass for finished work.
			s.job = s.job.Script(`trap 'exit 0' TERM` + rig.Puppet)
			first := s.env("a")
			s.env("a", "--local-rank", "1")
			workers := s.job.Workers(1)
			end.cause(s)
			rig.ExpectEnd(t, first, 1, "stopped the command", "generation 1 of job llama", end.why)
			s.awaitGone(workers...)
		})
	}
}

func TestEnvWithNoTokenIsStoppedToo(t *testing.T) {
	s := newSite(t, "a")
	s.Submit("llama", "nodes: 1, procs_per_node: 1")
	s.job = s.job.With("COORD_TOKEN=")
	command := s.env("a")
	s.job.Workers(1)
	s.Ctl("restart", "llama").Succeed()
	rig.ExpectEnd(t, command, 1, "stopped the command")
	s.Contains(command.Stderr(), "will not be told how the command ends")
}

func TestDevicesAreReleasedOnlyOnceTheirWorkersAreGone(t *testing.T) {
	s := newSite(t, "a")
	s.Submit("llama", "nodes: 1, procs_per_node: 1, devices_per_proc: 2")
	s.job = s.job.Script(`trap 'echo saving; await saved; exit 1' TERM` + rig.Puppet)
	command := s.env("a")
	s.job.Workers(1)
	s.Ctl("delete", "llama").Succeed()
	command.Await("saving")

	s.Submit("next", "nodes: 1")
	s.RestartAgent(s.agents["a"]) // which must remember the worker
	s.AwaitReason("next", api.Waiting, "being released by job llama")
	s.job.Write("saved", "")
	s.AwaitJob("next", api.Running, 1)
}

func TestARankMovesOnlyOnceItsWorkerIsGone(t *testing.T) {
	s := newSite(t, "a", "b", "c")
	s.Submit("llama", "nodes: 2, procs_per_node: 1, max_restarts: 0")
	s.job = s.job.Script(`[ $NODE = a ] && trap 'echo saving; await saved; exit 1' TERM` + rig.Puppet)
	leaver, b, c := s.env("a"), s.work("b"), s.work("c")
	s.job.Workers(1)
	s.Ctl("drain", "a").Succeed()
	leaver.Await("saving")
	s.AwaitReason("llama", api.Waiting, "a is drained", "waiting for a")
	s.job.ExpectNoGeneration(2)

	// A worker's failure for want of its peer costs no restart.
	s.Exit(s.agents["b"], "llama", 1, 1, 1)
	s.job.Write("saved", "")
	rig.ExpectEnd(t, leaver, 1, "generation 1 of job llama has ended: a is drained")
	s.job.Expect(2, "NODE", "c", "b")
	s.job.Succeed(b, c)
}

func TestAnExitOutlastsAnOutage(t *testing.T) {
	for name, status := range map[string]int{"success": 0, "failure": 3} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "a")
			job := s.Form("llama", "a", "nodes: 1, max_restarts: 0")
			command := s.env("a")
			s.job.Read("worker-1-0")
			s.Coordd.Kill()

			// One rank reports by itself, and the other through its supervisor. Then the agent restarts too.
			s.Must(s.agents["a"].Client.Exit(t.Context(), api.JobRef{Name: "llama", UID: job.UID}, api.Exit{Generation: 1, Rank: 1}))
			s.job.Exit(1, 0, status)
			s.Equal("env's status", command.Wait(), status)
			s.agents["a"].Restart()
			s.Coordd.Restart()

			ended := s.AwaitJobThat("llama", "to end", func(job api.Job) bool { return job.State.Over() })
			if failed := strings.Contains(ended.Reason, "rank 0 on a exited with status 3"); failed != (status != 0) || failed != (ended.State == api.Failed) {
				t.Errorf("the job has %s: %s", ended.State, ended.Reason)
			}
		})
	}
}
