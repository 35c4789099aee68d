//go:build linux

package jobs

import (
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

func TestRecovery(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t).WithCoordinator()
	c.Run("a failed device makes no job smaller", checkFailedDeviceIsCounted)
	c.Run("a crash loop slows down", checkCrashLoop)
	c.Run("a job that cannot be planned harms no other", checkUnplannableJob)
}

func checkFailedDeviceIsCounted(c *rig.Cluster) {
	c.Agent("count1", "--simulate", "gpu=4")
	c.Agent("count2", "--simulate", "gpu=4,conditions="+rig.File(c.T, "conditions", "2 failed Xid 79"))
	c.Submit("whole", `nodes: 2, select: {names: "count[1-3]"}`)
	c.AwaitReason("whole", api.Waiting, "count2 has 3 of 4 usable devices (2 failed)")
	c.Agent("count3", "--simulate", "gpu=4")
	c.Equal("the world's size", c.AwaitJob("whole", api.Running, 1).WorldSize, 8)
	c.Equal("the size when fewer are asked for", c.Form("fewer", "count2", "nodes: 1, procs_per_node: 3").WorldSize, 3)
}

func checkCrashLoop(c *rig.Cluster) {
	agent := c.Agent("loop", "--device", "cpu")
	c.Form("loop", "loop", "nodes: 1, max_restarts: 100")
	crash := func(generation int64) {
		agent.Fetch(api.Worker{Job: api.JobRef{Name: "loop"}, After: generation - 1})
		c.Exit(agent, "loop", generation, 0, 1)
		c.AwaitJob("loop", api.Running, generation+1)
	}
	events := func() string { return c.Ctl("events", "loop").Succeed() }
	began := time.Now()
	if crash(1); strings.Contains(events(), "put off") {
		c.T.Errorf("the first restart was put off:\n%s", events())
	}
	crash(2)
	crash(3)
	if took := time.Since(began); took < 3*time.Second {
		c.T.Errorf("the first three restarts took %v", took)
	}
	// On a busy machine those generations may have outlasted their delays.
	for generation := int64(4); generation < 7 && !strings.Contains(events(), "put off"); generation++ {
		crash(generation)
	}
	c.Contains(events(), "generations in a row have failed", "put off until")
}

func checkUnplannableJob(c *rig.Cluster) {
	c.Agent("bug", "--device", "cpu")
	job := c.Form("damaged", "bug", "nodes: 1")
	// The API would refuse this report, of a rank that no plan has.
	_, err := c.Etcd(clientv3.Config{}).Put(c.T.Context(), etcdstore.DefaultPrefix+"runs/"+job.UID+"/now/stop", `{"failure":{"rank":-1,"status":1}}`)
	c.Must(err)
	c.AwaitReason("damaged", api.Running, "the coordinator cannot plan this job")
	c.Coordd.Await("cannot plan a job")
	c.Form("sound", "bug", "nodes: 1")
}

// withShortLeases is for tests that lose nodes.
func withShortLeases(t *testing.T) *rig.Cluster {
	t.Parallel()
	return rig.NewCluster(t).WithCoordinator("--failure-timeout", "3s")
}

func TestAFinishingJobWaitsForASilentNodesReports(t *testing.T) {
	c := withShortLeases(t)
	a, b := c.Agent("a", "--device", "cpu"), c.Agent("b", "--device", "cpu")
	c.Form("ending", "a,b,spare", "nodes: 2")
	c.Agent("spare", "--device", "cpu")
	c.Assignment(b, "ending", 0)

	c.Exit(a, "ending", 1, 0, 0)
	b.Signal(syscall.SIGSTOP)
	c.AwaitReason("ending", api.Running, "b is out of contact as the job finishes")
	b.Signal(syscall.SIGCONT)
	c.Exit(b, "ending", 1, 1, 0)
	c.Equal("the generation that succeeded", c.AwaitJob("ending", api.Succeeded, 1).Generation, int64(1))
}

func TestAnUndrainForgivesAFlappingNode(t *testing.T) {
	c := withShortLeases(t)
	c.Agent("steady", "--device", "cpu")
	flapping := c.Agent("flapping", "--device", "cpu")
	flap := func() api.Node {
		flapping.Signal(syscall.SIGSTOP)
		c.AwaitNode("flapping", "to be lost", func(n api.Node) bool { return n.State == api.Lost })
		flapping.Signal(syscall.SIGCONT)
		return c.AwaitReadyNode("flapping")
	}
	flap()
	c.Ctl("undrain", "flapping").Succeed()
	c.Equal("whether a first loss since the undrain holds it out", flap().HeldOut, false)
	flap()
	c.Contains(c.Ctl("events").Succeed(), "having been lost 2 times")
}
