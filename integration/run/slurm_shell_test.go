//go:build linux

package run

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// onTerminal gives j's launchers a controlling terminal, and then starts them by a shell that runs text.
func onTerminal(t *testing.T, j *rig.Job, text string) *rig.Job {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	j.Must(err)
	t.Cleanup(func() { master.Close() })
	j.Must(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	j.Must(err)
	// A session's leader takes the first terminal that it opens.
	return j.Under("setsid", "sh", "-c", fmt.Sprintf("exec </dev/pts/%d; export SLURM_TASK_PID=$$; %s", number, text), "sh")
}

// stepTask is the task on one node of a step of two.
func stepTask(j *rig.Job, id int) *rig.Job {
	return j.With("SLURM_JOB_ID=7", "SLURM_STEP_ID=1", "SLURM_STEP_NODELIST=n[0-1]", "SLURM_STEP_NUM_TASKS=2", "SLURM_JOB_NODELIST=n[0-1]",
		fmt.Sprint("SLURM_NODEID=", id), fmt.Sprint("SLURMD_NODENAME=n", id))
}

func TestRunInAStepThatWasStartedFromAnInteractiveShell(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]func(*testing.T, *rig.Job) *rig.Job{
		"srun":       func(_ *testing.T, j *rig.Job) *rig.Job { return j.Under("setsid") },
		"srun --pty": func(t *testing.T, j *rig.Job) *rig.Job { return onTerminal(t, j, `exec "$@"`) },
		"srun --pty, a script": func(t *testing.T, j *rig.Job) *rig.Job {
			return onTerminal(t, j, `setpriv --pdeathsig KILL "$@"; exit`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := rig.NewJob(t, "--rdzv-endpoint", rig.Addr(t), "--simulate", "gpu=2").With("SLURM_PTY_PORT=40001")
			launchers := []*rig.Process{first(t, stepTask(j, 0)).Start(), stepTask(j, 1).Under("setsid").Start()}
			j.Expect(1, "WORLD_SIZE", "4")
			j.Succeed(launchers...)
		})
	}
}

func TestRunOutsideAStepWarnsOfIdleNodes(t *testing.T) {
	t.Parallel()
	for name, outside := range map[string]func(*testing.T, *rig.Job) *rig.Job{
		"a batch script": func(_ *testing.T, j *rig.Job) *rig.Job { return j.With("SLURM_JOB_ID=8", "SLURM_JOB_NUM_NODES=2") },
		"typed under srun --pty": func(t *testing.T, j *rig.Job) *rig.Job {
			return onTerminal(t, stepTask(j, 0).With("SLURM_PTY_PORT=40001"), `set -m; setpriv --pdeathsig KILL "$@"; exit`)
		},
		"a batch script submitted under srun --pty": func(_ *testing.T, j *rig.Job) *rig.Job {
			return stepTask(j, 0).With("SLURM_PTY_PORT=40001", "SLURM_JOB_ID=8", "SLURM_JOB_NODELIST=n[4-5]", "SLURMD_NODENAME=n4").Under("setsid")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := rig.NewJob(t)
			launcher := outside(t, j).Start()
			j.Expect(1, "WORLD_SIZE", "1")
			j.Succeed(launcher)
			j.Contains(launcher.Stderr(), "has 2 nodes", "srun")
		})
	}
}

func TestRunOneJobOnEachNodeOfAStep(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t).WithCoordinator()
	for _, flags := range [][]string{nil, {"--coordinator", cluster.Coordd.Addr}} {
		// Each waits for the other, so neither can have run only because the other had ended.
		j := rig.NewJob(t, flags...).With("COORD_SECRET=" + cluster.Secret).
			Script(`touch "$DIR/$SLURMD_NODENAME"; await n0; await n1; echo "$RANK of $WORLD_SIZE"`)
		for _, launcher := range []*rig.Process{stepTask(j, 0).Start("--nnodes", "1"), stepTask(j, 1).Start("--nnodes", "1")} {
			j.Equal("what ran", strings.TrimSpace(launcher.Succeed()), "0 of 1")
		}
	}
}
