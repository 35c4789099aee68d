//go:build linux && bench

package bench

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const launchers, workersEach = 4, 2

// contender is a launcher, and what has been measured of it.
type contender struct {
	name    string
	program []string

	start, recovery times
	private         []float64
}

func coordctlRun() []string { return []string{rig.Binary("coordctl"), "run"} }

// torchrun has its workers host their own store. Its shared one keeps a dead generation's keys, on which the next may fail.
func torchrun(t *testing.T) []string {
	return []string{"env", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1", filepath.Join(filepath.Dir(rig.Python(t)), "torchrun")}
}

// rendezvousFlags are for a job's launcher with an index. The first hosts.
func rendezvousFlags(nodes, workers int, endpoint string, index int) []string {
	return []string{
		fmt.Sprint("--nnodes=", nodes), fmt.Sprint("--nproc-per-node=", workers), "--local-addr=127.0.0.1",
		"--rdzv-backend=c10d", "--rdzv-id=bench", "--rdzv-endpoint=" + endpoint, fmt.Sprint("--rdzv-conf=is_host=", index == 0),
	}
}

// torchrun gives the same command lines to torchrun and to coordctl run.
func (s *suite) torchrun(t *testing.T) {
	python := rig.Python(t)
	version := rig.Tool(t, "", python, "-c", "import torch; print(torch.__version__)")
	theirs := &contender{name: "torchrun", program: torchrun(t)}
	ours := &contender{name: "coordctl", program: coordctlRun()}
	for range s.repeats {
		trial(t, theirs.name, theirs.measure)
		trial(t, ours.name, ours.measure)
	}
	if len(ours.start) == 0 || len(theirs.start) == 0 {
		return // -run has left one of them out, so there is nothing to compare
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("coordctl run against torchrun: start %d launchers × %d workers (median of %d)", launchers, workersEach, s.repeats),
		Figure: ours.start.median(), Baseline: theirs.start.median(), Goal: report.RatioAtMost(0.1),
	})
	s.Add(report.Row{
		What:   "  from kill -9 of one until all run again with a spare",
		Figure: ours.recovery.median(), Baseline: theirs.recovery.median(), Goal: report.RatioAtMost(0.05),
	})
	s.Add(report.Row{
		What:   "  private memory of a launcher that does not host, with its helpers",
		Figure: report.Bytes(report.Median(ours.private)), Baseline: report.Bytes(report.Median(theirs.private)), Goal: report.RatioAtMost(0.2),
	})
	s.Note("Launchers: torchrun %s, with TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1. Both get the same flags, "+
		"one launcher hosts, and coordctl has a secret. Workers are shell scripts, and all are killed with the launcher. "+
		"Each round has a new job, so the restart is its first. Private memory leaves out mapped files, which processes share.", strings.TrimSpace(version))
}

func (c *contender) measure(t *testing.T) {
	w, endpoint := newWorkers(t), rig.Addr(t)
	env := append(rig.NewCluster(t).Env, "TMPDIR="+t.TempDir(), "COORD_DEVICE=cpu")
	launch := func(i int) *rig.Process {
		flags := append(rendezvousFlags(launchers, workersEach, endpoint, i), "--max-restarts=3", "--no-python")
		return rig.Start(t, append(slices.Clone(env), "COORD_NAME="+crowd.Name(i)), slices.Concat(c.program, flags, w.command)...)
	}

	var last *rig.Process
	began := time.Now()
	for i := range launchers {
		last = launch(i)
	}
	w.await(launchers * workersEach)
	c.start.add(t, "started", time.Since(began))

	awaitRest(t, launch(launchers))
	private := usageOf(t, last.PID(), w.pids()...).private
	c.private = append(c.private, private)
	t.Logf("private: %v", report.Bytes(private))

	began = time.Now()
	last.Signal(syscall.SIGKILL)
	w.fail()
	w.await(launchers * workersEach)
	c.recovery.add(t, "recovered", time.Since(began))
}

// awaitRest returns once a spare has finished starting. torchrun shows that only by using no more CPU.
func awaitRest(t *testing.T, spare *rig.Process) {
	rig.Eventually(t, "the spare to come to rest", func() error {
		before := usageOf(t, spare.PID()).cpu
		time.Sleep(time.Second)
		if usageOf(t, spare.PID()).cpu-before > 30*time.Millisecond {
			return errors.New("it is still busy")
		}
		return nil
	})
}
