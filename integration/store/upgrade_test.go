//go:build linux && system

package store

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const previousRelease = "421b251"

// buildRelease builds a commit's programs, and returns their folder.
func buildRelease(t *testing.T, commit string) string {
	source, bin := t.TempDir(), t.TempDir()
	archive := filepath.Join(t.TempDir(), "source.tar")
	if output, err := exec.Command("git", "-C", rig.Root(), "archive", "-o", archive, commit).CombinedOutput(); err != nil {
		t.Fatalf("this test builds commit %s, so it needs a clone with the history (`git fetch --unshallow`): %v\n%s", commit, err, output)
	}
	rig.Tool(t, source, "tar", "-xf", archive)
	rig.Tool(t, source, "go", "build", "-ldflags=-w -X github.com/rankcoord/rankcoord/internal/install.version="+commit, "-o", bin+"/", "./cmd/...")
	return bin
}

// These are the steps under Upgrading in docs/deploying.md.
func TestSystemUpgradeUnderARunningJob(t *testing.T) {
	installed := filepath.Join(t.TempDir(), "bin")
	rig.Must(t, os.Symlink(buildRelease(t, previousRelease), installed))
	current := rig.NewCluster(t)
	c := current.Under("sh", "-c", `program=$0/${1##*/}; shift; exec "$program" "$@"`, installed)
	coordinators := c.StartPeers(3, "--failure-timeout", "20s")
	current.Coordinators = c.Coordinators
	rig.AwaitLeader(t, coordinators...)

	agents := map[string]*rig.Server{}
	for _, name := range []string{"a", "b", "c"} {
		agents[name] = c.Agent(name, "--simulate", "gpu=1")
	}
	c.Submit("train", "nodes: 2, spares: 1")
	c.AwaitJob("train", api.Running, 1)
	job := rig.NewJob(t).With("COORD_SECRET=" + c.Secret)
	start := func(node string, command ...string) *rig.Process {
		j := job.With("NODE="+node, "COORD_AGENT="+agents[node].Addr)
		j.Launcher = append([]string{filepath.Join(installed, "coordctl")}, command...)
		return j.Start()
	}
	env := []string{"env", "train", "--local-rank", "0", "--wait", "--"}
	commands := []*rig.Process{start("a", env...), start("b", env...)}
	workers := job.Workers(1)
	plan, err := c.Client().Plan(t.Context(), api.JobRef{Name: "train"})
	c.Must(err)
	unchanged := func(after string) {
		t.Helper()
		for name := range agents {
			c.AwaitReadyNode(name)
		}
		c.Equal("the generation after "+after, c.AwaitJob("train", api.Running, 1).Generation, int64(1))
		for rank, worker := range workers {
			a := c.Assignment(agents[worker["NODE"]], "train", 0)
			c.Equal("the rank and master port after "+after, fmt.Sprint(a.Generation, a.Rank, a.MasterPort), fmt.Sprint(1, rank, plan.MasterPort))
			c.Equal("whether the worker lives after "+after, rig.Lives(worker["PID"]), true)
		}
	}

	// Programs that are used too early say why they cannot be.
	current.Refused(current.Ctl("logs", "train"), 1, "runs version "+previousRelease, "upgrade")
	current.Refused(current.Ctl("drain", "c", "--reason", "early"), 2, "runs version "+previousRelease)
	current.Refused(current.Ctl("work", "--job", "train", "--agent", agents["c"].Addr, "true"), 2, "runs version "+previousRelease)
	early := current.Agent("early")
	early.Await("its_version=" + previousRelease)
	early.Kill()

	c.Start("coordd", "backup", filepath.Join(t.TempDir(), "backup.db"), "--listen", coordinators[0].Addr).Succeed()
	c.Must(os.Remove(installed))
	c.Must(os.Symlink(filepath.Dir(rig.Binary("coordd")), installed))
	restart := func(s *rig.Server) {
		s.Signal(syscall.SIGTERM)
		s.Wait()
		s.Restart()
		s.AwaitReady()
	}
	for _, coordinator := range coordinators {
		restart(coordinator)
		unchanged("a coordinator's upgrade")
	}
	for name, agent := range agents {
		restart(agent)
		c.AwaitNode(name, "to have the new version", func(n api.Node) bool { return n.Version != previousRelease })
		unchanged("an agent's upgrade")
	}

	// The old commands still report to the new agents, and the next generation has the same ranks under the new supervisor.
	job.Exit(1, 0, 0)
	job.Exit(1, 1, 7)
	commands[0].Wait()
	commands[1].Wait()
	c.Equal("the failure's status", c.AwaitJob("train", api.Running, 2).Failure.Status, 7)
	a, b := start("a", "work", "--job", "train"), start("b", "work", "--job", "train")
	job.Expect(2, "NODE", "a", "b")
	job.Succeed(a, b)
}
