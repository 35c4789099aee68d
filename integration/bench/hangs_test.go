//go:build linux && bench

package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func (s *suite) hangs(t *testing.T) {
	trial(t, "stall", s.stall)
	s.Note("Hangs: PyTorch on gloo, with two launchers of one worker each.")
	if s.quick {
		return
	}
	trial(t, "cost", s.watchCost)
	trial(t, "verdict", func(t *testing.T) {
		s.Add(report.Row{
			What:   "The verdict on a stall of 131,072 simulated ranks, from their nodes' reports",
			Figure: report.Time(s.timeBenchmark(t, compileTests(t, "coordinator/internal/progress"), "BenchmarkVerdict")), Goal: report.AtMost(report.Time(time.Second)),
		})
	})
	s.Note("The cost of watching is the median over pairs of 50 steps, with the watch off and on, in the same processes.")
}

// trainWatched starts testdata/hangs.py, and returns once both ranks have made a step.
func trainWatched(t *testing.T, flags []string, args ...string) (*rig.Job, *rig.Cluster) {
	job, cluster := rig.NewStandingJob(t, "2", flags...)
	job = job.With("PYTHON_EXEC=" + rig.Python(t)).Running(append([]string{rig.Root("integration", "bench", "testdata", "hangs.py")}, args...)...)
	job.Launch("a")
	job.Launch("b")
	stampIn(t, job, "stepped-1-0", "stepped-1-1")
	return job, cluster
}

// stampIn returns the latest of the times that workers write to some files.
func stampIn(t *testing.T, job *rig.Job, names ...string) time.Time {
	var latest float64
	for _, name := range names {
		seconds, err := strconv.ParseFloat(job.Read(name), 64)
		rig.Must(t, err)
		latest = max(latest, seconds)
	}
	return time.UnixMicro(int64(latest * 1e6))
}

func (s *suite) stall(t *testing.T) {
	job, cluster := trainWatched(t, []string{"--hang-timeout", "10s", "--max-restarts", "1"}, "stall")
	etcd := cluster.Etcd(clientv3.Config{})
	revision := func() int64 {
		resp, err := etcd.Get(patient(t), "none")
		rig.Must(t, err)
		return resp.Header.Revision
	}
	const settling, healthy = 5 * time.Second, 30 * time.Second // the start itself is recorded
	time.Sleep(settling)
	before := revision()
	time.Sleep(healthy)
	s.Add(report.Row{What: fmt.Sprintf("Writes to etcd in %v of a healthy, watched job", healthy), Figure: report.Count(float64(revision() - before)), Goal: report.AtMost(report.Count(0))})

	job.Write("stall", "")
	stalled := stampIn(t, job, "stalled")
	cluster.AwaitJobThat("llama", "to name rank 1", func(job api.Job) bool { return job.Stall != nil && job.Stall.Ranks == "1" })
	s.Add(report.Row{What: "From a stall until its rank is named", Figure: report.Time(time.Since(stalled)), Goal: report.AtMost(report.Time(10 * time.Second))})
	s.Add(report.Row{
		What:   "  until every rank has made a step again, with --hang-timeout 10s",
		Figure: report.Time(stampIn(t, job, "stepped-2-0", "stepped-2-1").Sub(stalled)), Goal: report.AtMost(report.Time(15 * time.Second)),
	})
}

func (s *suite) watchCost(t *testing.T) {
	const pairs = "40"
	job, _ := trainWatched(t, nil, "cost", pairs)
	var unwatched, watched float64
	_, err := fmt.Sscan(job.Read("cost"), &unwatched, &watched)
	rig.Must(t, err)
	s.Add(report.Row{
		What:   "A step while it is watched, against one that is not",
		Figure: report.Time(time.Duration(watched * 1e9)), Baseline: report.Time(time.Duration(unwatched * 1e9)), Goal: report.RatioAtMost(1.01),
	})
}
