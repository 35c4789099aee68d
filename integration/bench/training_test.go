//go:build linux && bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const (
	trainingNodes, trainingWorkers = 2, 2
	trainingRanks                  = trainingNodes * trainingWorkers
	// settledSteps is enough for every script to have a whole checkpoint, and to have imported what saving takes.
	settledSteps = 12
	standbysLine = "standbys are ready"
)

// trainingJob is one run of a script in testdata, whichever launcher starts it.
type trainingJob struct {
	*testing.T
	folder, script, endpoint string
	env                      []string
	launchers                []*rig.Process
	// past has the workers of the generations that are over.
	past map[int]bool
}

// step is a line that testdata/progress.py has written.
type step struct {
	rank, pid int
	at        time.Time
}

func newTrainingJob(t *testing.T, script string) *trainingJob {
	j := &trainingJob{T: t, folder: t.TempDir(), script: rig.Root("integration", "bench", "testdata", script), endpoint: rig.Addr(t), past: map[int]bool{}}
	j.env = append(rig.NewCluster(t).Env, "TMPDIR="+t.TempDir(), "BENCH_FOLDER="+j.folder, "COORD_DEVICE=cpu", "OMP_NUM_THREADS=1", "PYTHON_EXEC="+rig.Python(t))
	return j
}

func killFamily(t *testing.T, launcher *rig.Process) {
	select {
	case <-launcher.Done():
	default:
		for _, p := range family(t, launcher.PID()) {
			_ = syscall.Kill(p.PID, syscall.SIGKILL)
		}
	}
}

// launch starts one more launcher.
func (j *trainingJob) launch(program []string, flags ...string) *rig.Process {
	i := len(j.launchers)
	flags = slices.Concat(rendezvousFlags(trainingNodes, trainingWorkers, j.endpoint, i), []string{"--max-restarts=100"}, flags)
	launcher := rig.Start(j.T, append(slices.Clone(j.env), "COORD_NAME="+crowd.Name(i)), slices.Concat(program, flags, []string{j.script})...)
	// This runs before the rig kills the launcher alone, which torchrun's workers and frozen ones would outlive.
	j.Cleanup(func() { killFamily(j.T, launcher) })
	j.launchers = append(j.launchers, launcher)
	return launcher
}

// steps returns those of the present generation, by rank.
func (j *trainingJob) steps() map[int][]step {
	text, _ := os.ReadFile(filepath.Join(j.folder, "steps"))
	byRank := map[int][]step{}
	for line := range strings.Lines(string(text)) {
		var s step
		var number, at int64
		if _, err := fmt.Sscanf(line, "%d %d %d %d\n", &s.rank, &s.pid, &number, &at); err == nil && !j.past[s.pid] {
			s.at = time.Unix(0, at)
			byRank[s.rank] = append(byRank[s.rank], s)
		}
	}
	return byRank
}

// await returns the time by which every rank had finished so many steps in the present generation.
func (j *trainingJob) await(count int) (at time.Time) {
	rig.Eventually(j.T, fmt.Sprintf("step %d on every rank", count), func() error {
		steps := j.steps()
		for rank := range trainingRanks {
			if len(steps[rank]) < count {
				return fmt.Errorf("rank %d has finished %d", rank, len(steps[rank]))
			}
			if finished := steps[rank][count-1].at; finished.After(at) {
				at = finished
			}
		}
		return nil
	})
	return at
}

// recover ends the generation with a fault, and returns the time until every rank has finished a step again.
func (j *trainingJob) recover(fault func(steps map[int][]step)) time.Duration {
	steps := j.steps()
	for _, ofRank := range steps {
		j.past[ofRank[0].pid] = true
	}
	began := time.Now()
	fault(steps)
	return j.await(1).Sub(began)
}

// awaitStandbys returns once a launcher of rankcoord's has standbys for the generation after its latest.
func awaitStandbys(t *testing.T, launcher *rig.Process) {
	rig.Eventually(t, "standbys", func() error {
		if log := launcher.Stderr(); strings.LastIndex(log, standbysLine) <= strings.LastIndex(log, "starting workers") {
			return fmt.Errorf("the launcher has said: %s", log)
		}
		return nil
	})
}
