//go:build linux

package hangs

import (
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// standIn returns the job with workers that run some Python, in which `join()` blocks as PyTorch's calls do.
func standIn(t *testing.T, j *rig.Job, text string) *rig.Job {
	script := rig.File(t, "train.py", "from torch.distributed.distributed_c10d import init_process_group as join\n"+text)
	return j.With("PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH="+rig.Root("integration", "hangs", "testdata", "standin")).Running(script)
}

func TestOnlyAFaultCutsABlockedWorkersGraceShort(t *testing.T) {
	t.Parallel()
	job, cluster := rig.NewStandingJob(t, "2")
	job = standIn(t, job, "join()")
	// A grace that outlasts the test's patience shows a worker that is left to sit it out.
	a, b := job.Launch("a", "--shutdown-timeout", "600"), job.Launch("b")
	job.Read("in-1-0")
	job.Read("in-1-1")
	spare := job.Launch("c", "--shutdown-timeout", "2")
	cluster.AwaitJobThat("llama", "to have a spare", func(job api.Job) bool { return len(job.Spares) == 1 })
	b.Kill()
	job.Read("in-2-0")
	job.Read("in-2-1")
	a.Await("killing a worker that is blocked")

	cluster.Ctl("restart", "llama").Succeed()
	cluster.AwaitJobThat("llama", "to have seen the short grace pass", func(job api.Job) bool { return strings.HasSuffix(job.Reason, "waiting for a") })
	if strings.Contains(spare.Stderr(), "killing") || strings.Count(a.Stderr(), "killing") != 1 {
		t.Errorf("a restart has cost a worker its grace:\n%s\n%s", a.Stderr(), spare.Stderr())
	}
}

func TestAJobsHangTimeoutHoldsUnderWork(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t).WithCoordinator("--failure-timeout", "60s")
	agent := cluster.Agent("a")
	cluster.Submit("llama", "nodes: 1, device: cpu, procs_per_node: 2, hang_timeout: 3, max_restarts: 0")
	job := standIn(t, rig.NewJob(t).With("COORD_TOKEN="+cluster.Token(trust.Worker)), `import os, time
if os.environ["RANK"] == "0":
    join()
time.sleep(600)`)
	job.Launcher = []string{rig.Binary("coordctl"), "work", "--job", "llama", "--agent", agent.Addr, "--shutdown-timeout", "600"}
	rig.ExpectEnd(t, job.Start(), 124, "no rank advanced for 3s", "rank 1 is absent from init_process_group: on a", "train.py:5 in <module>")
}

func TestASegmentationFaultIsReportedWithItsLine(t *testing.T) {
	t.Parallel()
	job := standIn(t, rig.NewJob(t), `import ctypes, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
def descend(depth):
    descend(depth - 1) if depth else ctypes.string_at(0)
descend(30)`)
	rig.ExpectEnd(t, job.Start(), 128+int(syscall.SIGSEGV), "killed by SIGSEGV", "Fatal Python error", " in string_at", `train.py", line 6 in <module>`)
}
