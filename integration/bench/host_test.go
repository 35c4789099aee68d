//go:build linux && bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// host measures what it takes for a job to outlive the launcher that hosts it. torchrun's does not.
func (s *suite) host(t *testing.T) {
	ddp := func(t *testing.T, nodes string) *rig.Job {
		return rig.NewHostedJob(t, nodes, "--max-restarts", "3").With("PYTHON_EXEC="+rig.Python(t), "COORD_SECRET="+trust.Generate(), "COORD_FAILURE_TIMEOUT=5s").
			Running(rig.Root("examples", "ddp.py"), "--steps", "1000000", "--pause", "0.05", "--checkpoint-dir", t.TempDir())
	}
	const aStep = "rank 0 generation %d: step "
	var shared, lone, recovery times
	for range s.repeats {
		trial(t, "two launchers", func(t *testing.T) {
			j, began := ddp(t, "2"), time.Now()
			host := j.Launch("a", "--rdzv-conf", "is_host=1")
			j.Launch("b", "--rdzv-conf", "is_host=0", "--nproc-per-node", "2")
			host.Await(fmt.Sprintf(aStep, 1))
			lone.add(t, "first step", time.Since(began))
		})
		trial(t, "three launchers", func(t *testing.T) {
			j, began := ddp(t, "3"), time.Now()
			host, guests := j.Launch("a", "--rdzv-conf", "is_host=1"), j.With("PET_RDZV_CONF=is_host=0")
			survivors := []*rig.Process{guests.Launch("b"), guests.Launch("c")}
			host.Await(fmt.Sprintf(aStep, 1))
			shared.add(t, "first step", time.Since(began))

			spare := guests.Spare("d")
			for _, launcher := range append(survivors, spare) {
				launcher.Await("standbys are ready")
			}
			began = time.Now()
			host.Kill()
			spare.Await(fmt.Sprintf(aStep, 2))
			recovery.add(t, "recovered", time.Since(began))
		})
	}
	if len(lone) == 0 || len(shared) == 0 {
		return // -run has left one of them out
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("DDP on 3 launchers and a spare: from kill -9 of the host to the next step (median of %d)", s.repeats),
		Figure: recovery.median(), Goal: report.AtMost(report.Time(5 * time.Second)),
	})
	s.Add(report.Row{
		What:   "  its first start, against the same ranks on 2 launchers, which make no copy of the store",
		Figure: shared.median(), Baseline: lone.median(), Goal: report.RatioAtMost(1.1),
	})
}
