//go:build linux

package run

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func TestRunAtAnEndpointInAnyOrder(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "3", "--rdzv-backend", "c10d")
	early := j.Launch("node10", "--rdzv-conf", "is_host=0", "--nproc-per-node", "2")
	early.Await("waiting for the coordinator")
	// These two race for the port.
	launchers := []*rig.Process{early, j.Launch("node7"), j.Launch("node2")}
	j.Expect(1, "NODE", "node2", "node7", "node10", "node10")
	j.Expect(1, "GROUP_RANK", "0", "1", "2", "2")
	j.Expect(1, "MASTER_PORT", j.Workers(1)[0]["MASTER_PORT"])
	j.Succeed(launchers...)
}

func TestRunAtAMasterAddress(t *testing.T) {
	t.Parallel()
	port := strconv.Itoa(rig.Ports(t))
	j := rig.NewJob(t, "--nnodes", "2", "--master_addr", "127.0.0.1", "--master_port", port)
	second := j.Launch("a", "--node_rank", "1")
	second.Await("waiting for the coordinator")
	first := j.Launch("b", "--node_rank", "0")
	j.Expect(1, "NODE", "b", "a")
	if j.Workers(1)[0]["MASTER_PORT"] == port {
		t.Error("the workers were given the coordinator's port")
	}
	j.Succeed(first, second)
}

func TestRunWithAStandingCoordinator(t *testing.T) {
	t.Parallel()
	j, cluster := rig.NewStandingJob(t, "2")
	// Two launchers of one machine have the same name.
	launchers := []*rig.Process{j.Launch("twin"), j.Launch("twin")}
	j.Expect(1, "RANK", "0", "1")
	j.Succeed(launchers...)
	first := cluster.AwaitJob("llama", api.Succeeded, 1)

	// From here on each job needs the devices that the last one had.
	j = j.Again().With("COORD_SIMULATE=gpu=1")
	launchers = []*rig.Process{j.Launch("a"), j.Launch("b")}
	if uid := j.Workers(1)[0]["COORD_JOB_UID"]; uid == first.UID {
		t.Error("the name's second use is the first job")
	}

	// Launchers that were killed hold their leases yet. The next job differs, and must not be told to agree with them.
	for _, launcher := range launchers {
		launcher.Signal(syscall.SIGSTOP) // or the second could report the loss of the first
	}
	for _, launcher := range launchers {
		launcher.Kill()
	}
	j = j.Again()
	launchers = []*rig.Process{j.Launch("a", "--max-restarts", "1"), j.Launch("b", "--max-restarts", "1")}
	j.Expect(1, "NODE", "a", "b")
	j.Expect(1, "TORCHELASTIC_RESTART_COUNT", "0")

	for _, launcher := range launchers {
		launcher.Signal(syscall.SIGTERM)
		launcher.Wait()
	}
	j = j.Again()
	launchers = []*rig.Process{j.Launch("a"), j.Launch("b")}
	j.Expect(1, "NODE", "a", "b")
	j.Succeed(launchers...)
}

// A script that runs one line twice has a launcher back while the first run's host is closing.
func TestRunTwiceAtOneEndpoint(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2")
	host, guest := j.Host("a"), j.Launch("b", "--rdzv-conf", "is_host=0")
	before := j.Workers(1)[0]["COORD_JOB_UID"]
	j.Succeed(guest)

	j = j.Again()
	guest = j.Launch("b", "--rdzv-conf", "is_host=0")
	host.Succeed()
	host = j.Launch("a")
	if j.Workers(1)[0]["COORD_JOB_UID"] == before {
		t.Error("the second run is the first job")
	}
	j.Succeed(host, guest)
}

func TestRunTwoJobsOnNeighbouringPorts(t *testing.T) {
	t.Parallel()
	port := rig.Ports(t)
	var jobs []*rig.Job
	var launchers [][]*rig.Process
	for i := range 2 {
		j := rig.NewJob(t, "--nnodes", "2", "--rdzv-endpoint", fmt.Sprintf("localhost:%d", port+i))
		jobs, launchers = append(jobs, j), append(launchers, []*rig.Process{j.Launch("a"), j.Launch("b")})
	}
	one, other := jobs[0].Workers(1)[0], jobs[1].Workers(1)[0]
	if one["COORD_JOB_UID"] == other["COORD_JOB_UID"] || one["MASTER_PORT"] == other["MASTER_PORT"] {
		t.Errorf("the jobs collide: %v and %v", one, other)
	}
	for i, j := range jobs {
		j.Expect(1, "NODE", "a", "b")
		j.Succeed(launchers[i]...)
	}
}

func TestRunNamesADisagreement(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2")
	host := j.Host("a")
	rig.ExpectEnd(t, j.Launch("b", "--nnodes", "3"), 2, "nodes is 2, not 3")
	rig.ExpectEnd(t, j.Launch("b", "--framework", "jax"), 2, `framework is "torch", not "jax"`)
	guest := j.Launch("b", "--nproc-per-node", "2")
	j.Expect(1, "LOCAL_WORLD_SIZE", "1", "2", "2")
	j.Succeed(host, guest)
}

func TestRunSaysWhenHomesAreNotShared(t *testing.T) {
	t.Parallel()
	// Beyond loopback each launcher would make such a file itself.
	homeWithSecret := func() string {
		home := t.TempDir()
		if _, _, err := trust.Create(filepath.Join(home, ".config", "rankcoord", "secret")); err != nil {
			t.Fatal(err)
		}
		return "HOME=" + home
	}
	j := rig.NewHostedJob(t, "2")
	shared := j.With(homeWithSecret())
	host := shared.Host("a")
	rig.ExpectEnd(t, j.With(homeWithSecret()).Launch("b"), 1, "not shared", "COORD_SECRET")
	rig.ExpectEnd(t, j.Launch("b"), 1, "not shared", "COORD_SECRET")
	guest := shared.Launch("b")
	j.Expect(1, "NODE", "a", "b")
	j.Succeed(host, guest)
}

// expectRunTimeout checks what a launcher says at its join timeout. That is as
// short as it can be on this machine: the launcher needs time to be counted.
func expectRunTimeout(t *testing.T, start func(flags ...string) *rig.Process, counted string, texts ...string) {
	t.Helper()
	for timeout := time.Second; ; timeout *= 2 {
		launcher := start("--rdzv-conf", "is_host=0,join_timeout="+timeout.String())
		if launcher.Wait(); strings.Contains(rig.LastError(launcher), counted) || timeout > rig.Patience/2 {
			rig.ExpectEnd(t, launcher, 1, append(texts, counted, "join timeout of "+timeout.String())...)
			return
		}
	}
}

func TestRunSaysWhoIsMissing(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "4")
	host := j.Host("gpu1", "--node-rank", "0")
	host.Await("no launcher has node rank 1-3")
	expectRunTimeout(t, func(flags ...string) *rig.Process { return j.Launch("gpu3", append(flags, "--node-rank", "2")...) },
		"2 of 4 nodes", "ready: gpu[1,3]", "no launcher has node rank 1,3")
}

// runSlurmStep returns a step's variables. Its numbers are such that its endpoint is a free port.
func runSlurmStep(t *testing.T, nodes string) []string {
	// A step's port is 20000 plus its number, if its job's is a multiple of 9400. rig.Ports stays below 26000.
	for step := 6000 + os.Getpid()%3000; step < 9400; step++ {
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 20000+step)); err == nil {
			listener.Close()
			return []string{"SLURM_JOB_ID=9400", "SLURM_STEP_ID=" + strconv.Itoa(step), "SLURM_STEP_NODELIST=" + nodes}
		}
	}
	t.Fatal("no port is free")
	return nil
}

func TestRunUnderSlurm(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t).With(runSlurmStep(t, "localhost,node[2-3]")...).With("SLURM_STEP_NUM_TASKS=3", "COORD_SIMULATE=gpu=2")
	task := func(id int, name string) *rig.Job {
		return j.With("SLURM_NODEID="+strconv.Itoa(id), "SLURMD_NODENAME="+name, "NODE="+name)
	}
	rig.ExpectEnd(t, task(0, "localhost").With("SLURM_STEP_NUM_TASKS=6").Start(), 2, "6 tasks", "--ntasks-per-node=1")

	host := task(0, "localhost").Start()
	host.Await("missing from the Slurm step: node[2-3]")
	expectRunTimeout(t, task(2, "node3").Start, "2 of 3 nodes", "missing from the Slurm step: node2")

	launchers := []*rig.Process{host, task(2, "node3").Start(), task(1, "node2").Start()}
	j.Expect(1, "NODE", "localhost", "localhost", "node2", "node2", "node3", "node3")
	j.Expect(1, "COORD_JOB", "slurm-9400-"+j.Workers(1)[0]["SLURM_STEP_ID"])
	j.Succeed(launchers...)
}

func TestRunInfersNothingOutsideASlurmStep(t *testing.T) {
	t.Parallel()
	// These are a batch script's variables.
	j := rig.NewJob(t, "--simulate", "gpu=2").
		With("SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=localhost,node2", "SLURM_NNODES=2", "SLURM_NTASKS=16", "SLURM_NODEID=0")
	launcher := j.Start()
	j.Expect(1, "WORLD_SIZE", "1")
	j.Succeed(launcher)
}
