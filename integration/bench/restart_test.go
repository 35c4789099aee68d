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

	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// restart measures the time to a finished step on every rank, for scripts that know nothing of rankcoord.
func (s *suite) restart(t *testing.T) {
	for _, c := range []struct {
		name, script, what string
		goal               float64
	}{
		{"ddp", "ddp.py", "DDP", 0.1},
		{"fsdp2", "fsdp2.py", "FSDP2 with a distributed checkpoint", 0.1},
		{"transformers", "transformers_trainer.py", "Transformers' Trainer", 0.25},
		{"lightning", "lightning_trainer.py", "Lightning's Trainer", 0.25},
	} {
		t.Run(c.name, func(t *testing.T) { s.faults(t, c.script, "A worker is killed: "+c.what, c.goal, killWorker) })
	}
	t.Run("spare", func(t *testing.T) {
		s.faults(t, "ddp.py", "A launcher is killed, with a spare: DDP", 0.05, killLauncher)
	})
	if !s.quick {
		t.Run("launch", s.firstLaunch)
		t.Run("step", s.stepTime)
	}
	s.Note("Restarts: %d launchers × %d workers on gloo, until every rank has finished a step. A fault comes once there is a checkpoint "+
		"and the standbys are ready. torchrun has TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1. A launcher is killed with all of its processes. "+
		"coordctl gets a new job after every second fault, since it slows down a job that keeps failing.", trainingNodes, trainingWorkers)
}

// side is how one launcher takes part.
type side struct {
	name    string
	program []string
	// faultsPerJob is how many faults one job serves for, and ready waits until a launcher is prepared for the next.
	faultsPerJob      int
	ready, spareReady func(*testing.T, *rig.Process)
}

func (s *suite) sides(t *testing.T) (ours, theirs side) {
	return side{"coordctl", coordctlRun(), 2, awaitStandbys, awaitStandbys},
		side{"torchrun", torchrun(t), s.repeats, func(*testing.T, *rig.Process) {}, awaitRest}
}

func killWorker(j *trainingJob, _ side) time.Duration {
	return j.recover(func(steps map[int][]step) {
		rig.Must(j.T, syscall.Kill(steps[trainingRanks-1][0].pid, syscall.SIGKILL))
	})
}

func killLauncher(j *trainingJob, by side) time.Duration {
	victim := j.launchers[len(j.launchers)-1]
	by.spareReady(j.T, j.launch(by.program))
	by.ready(j.T, j.launchers[0])
	return j.recover(func(map[int][]step) { killFamily(j.T, victim) })
}

func (s *suite) faults(t *testing.T, script, what string, goal float64, fault func(*trainingJob, side) time.Duration) {
	measure := func(by side) (taken times) {
		for left := s.repeats; left > 0; left -= by.faultsPerJob {
			trial(t, by.name, func(t *testing.T) {
				j := newTrainingJob(t, script)
				for range trainingNodes {
					j.launch(by.program)
				}
				for range min(left, by.faultsPerJob) {
					j.await(settledSteps)
					by.ready(t, j.launchers[0])
					by.ready(t, j.launchers[len(j.launchers)-1])
					taken.add(t, "recovered", fault(j, by))
				}
				for line := range strings.Lines(j.launchers[0].Stderr()) {
					if strings.Contains(line, "standbys") || strings.Contains(line, "cold") {
						t.Log(strings.TrimSpace(line))
					}
				}
			})
		}
		return taken
	}
	ours, theirs := s.sides(t)
	if figure, baseline := measure(ours), measure(theirs); len(figure) > 0 && len(baseline) > 0 {
		s.Add(report.Row{
			What:   fmt.Sprintf("%s, against torchrun (median of %d)", what, s.repeats),
			Figure: figure.median(), Baseline: baseline.median(), Goal: report.RatioAtMost(goal),
		})
	}
}

func (s *suite) firstLaunch(t *testing.T) {
	var launched, byHand times
	for range s.repeats {
		trial(t, "by hand", func(t *testing.T) {
			j, port := newTrainingJob(t, "ddp.py"), rig.Ports(t)
			began := time.Now()
			for rank := range trainingRanks {
				env := append(slices.Clone(j.env), "MASTER_ADDR=127.0.0.1", fmt.Sprint("MASTER_PORT=", port), fmt.Sprint("RANK=", rank), fmt.Sprint("WORLD_SIZE=", trainingRanks))
				rig.Start(t, env, rig.Python(t), j.script)
			}
			byHand.add(t, "first step", j.await(1).Sub(began))
		})
		trial(t, "coordctl", func(t *testing.T) {
			j := newTrainingJob(t, "ddp.py")
			began := time.Now()
			for range trainingNodes {
				j.launch(coordctlRun())
			}
			launched.add(t, "first step", j.await(1).Sub(began))
		})
	}
	if len(launched) > 0 && len(byHand) > 0 {
		s.Add(report.Row{
			What:   fmt.Sprintf("The first launch of DDP, against workers started by hand (median of %d)", s.repeats),
			Figure: launched.median(), Baseline: byHand.median(), Goal: report.RatioAtMost(1.1),
		})
	}
}

// stepTime has a job of each kind, and lets them take turns, so that the machine's drift falls on both alike.
// The one that is not measured is frozen meanwhile, with its standbys.
func (s *suite) stepTime(t *testing.T) {
	const turnsPerRepeat, stepsPerTurn = 5, 50
	var jobs []*trainingJob
	for _, mode := range []string{"auto", "off"} {
		j := newTrainingJob(t, "ddp.py")
		j.env = append(j.env, "BENCH_WIDTH=256", "COORD_FAILURE_TIMEOUT=5m")
		for range trainingNodes {
			j.launch(coordctlRun(), "--warm="+mode)
		}
		j.await(settledSteps)
		if jobs = append(jobs, j); mode == "auto" {
			s.weighStandbys(j)
		}
	}
	for _, j := range jobs {
		j.signal(syscall.SIGSTOP)
		rig.Must(t, os.WriteFile(filepath.Join(j.folder, "hurry"), nil, 0o600))
	}
	taken := make([]times, len(jobs))
	for range s.repeats * turnsPerRepeat {
		for i, j := range jobs {
			j.signal(syscall.SIGCONT)
			from := len(j.steps()[0]) + 5
			began := j.await(from)
			taken[i] = append(taken[i], j.await(from+stepsPerTurn).Sub(began)/stepsPerTurn)
			j.signal(syscall.SIGSTOP)
		}
	}
	t.Logf("with standbys: %v\nwithout: %v", taken[0], taken[1])
	s.Add(report.Row{
		What:   fmt.Sprintf("A step with standbys waiting, against --warm off (median of %d × %d)", len(taken[0]), stepsPerTurn),
		Figure: taken[0].median(), Baseline: taken[1].median(), Goal: report.RatioAtMost(1.01),
	})
}

func (j *trainingJob) signal(sig syscall.Signal) {
	for _, launcher := range j.launchers {
		for _, p := range family(j.T, launcher.PID()) {
			_ = syscall.Kill(p.PID, sig)
		}
	}
}

// weighStandbys finds them by their place in the out-of-memory killer's list.
func (s *suite) weighStandbys(j *trainingJob) {
	var private []float64
	for _, launcher := range j.launchers {
		awaitStandbys(j.T, launcher)
		for _, p := range family(j.T, launcher.PID()) {
			if score, _ := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", p.PID)); string(score) == "1000\n" {
				private = append(private, usageOf(j.T, p.PID).private)
			}
		}
	}
	if len(private) != trainingRanks {
		j.Fatalf("%d workers have %d standbys", trainingRanks, len(private))
	}
	worker := usageOf(j.T, j.steps()[0][0].pid).private
	s.Add(report.Row{What: "Private memory of a standby for DDP, against its worker's", Figure: report.Bytes(report.Median(private)), Baseline: report.Bytes(worker)})
}
