//go:build linux

package run

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestRunTakesSettingsThatDifferByNode(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "3", "--tee", "1").Script("echo hello\n" + rig.Puppet)
	a := j.Host("a", "--role", "trainer:", "--max-restarts", "2")
	b, c := j.Launch("b", "--role", "reader", "--nproc-per-node", "2"), j.Launch("c", "--role", "trainer:")
	j.Expect(1, "ROLE_NAME", "trainer:", "reader", "reader", "trainer:")
	j.Expect(1, "ROLE_RANK", "0", "0", "1", "1")
	j.Expect(1, "ROLE_WORLD_SIZE", "2")
	j.Expect(1, "TORCHELASTIC_MAX_RESTARTS", "2")
	j.Succeed(a, b, c)
	j.Contains(b.Stdout(), "[reader1]:hello")
	j.Contains(b.Stderr(), "--max-restarts 2, not this one's 0")
}

func TestRunHeedsNodeRanksWithC10dOnlyIfTheyDiffer(t *testing.T) {
	t.Parallel()
	for ranks, want := range map[string]string{"1 0": "b a", "0 0": "a b", "5 0": "a b"} {
		j := rig.NewHostedJob(t, "2", "--rdzv_backend", "c10d")
		given := strings.Fields(ranks)
		a, b := j.Launch("a", "--node_rank", given[0]), j.Launch("b", "--node_rank", given[1])
		j.Expect(1, "NODE", strings.Fields(want)...)
		j.Succeed(a, b)
		j.Equal(ranks+" is warned of", strings.Contains(b.Stderr(), "not the 0 of --node-rank"), want == "a b")
	}
}

func TestRunInPods(t *testing.T) {
	t.Parallel()
	for scheduler, variables := range map[string]string{
		"Kubeflow Trainer":  "PET_NNODES=2 PET_NPROC_PER_NODE=2 PET_NODE_RANK=%[1]d PET_MASTER_ADDR=localhost PET_MASTER_PORT=%[2]d",
		"Kubeflow, elastic": "PET_NNODES=1:2 PET_NPROC_PER_NODE=2 PET_NODE_RANK=%[1]d PET_RDZV_BACKEND=c10d PET_RDZV_ENDPOINT=localhost:%[2]d RANK=%[1]d WORLD_SIZE=4",
		"Volcano":           "PET_NPROC_PER_NODE=2 WORLD_SIZE=2 RANK=%[1]d MASTER_ADDR=localhost MASTER_PORT=%[2]d VC_TASK_INDEX=0",
	} {
		t.Run(scheduler, func(t *testing.T) {
			t.Parallel()
			j, port := rig.NewJob(t), rig.Ports(t)
			pod := func(i int) *rig.Process {
				return j.With(strings.Fields(fmt.Sprintf(variables, i, port))...).Launch("pod" + strconv.Itoa(i))
			}
			launchers := []*rig.Process{pod(1), pod(0)}
			j.Expect(1, "NODE", "pod0", "pod0", "pod1", "pod1")
			j.Succeed(launchers...)
		})
	}
}

func TestRunGivesDevicesAsTorchrunWould(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ flags, inherited, masks, localRanks, warning string }{
		{"--simulate gpu=2", "0,1", "0,1", "0 1 2", "more workers than devices"},
		{"--simulate gpu=4 --device gpu:3,1", "0,1,2,3", "3,1", "0 1 2", "more workers than devices"},
		{"--simulate gpu=4 --virtual-local-rank", "3,1,2", "3 1 2", "0", ""},
		{"--simulate gpu=2 --virtual-local-rank", "0,1", "0 1 0", "0", "more workers than devices"},
		{"--simulate gpu=1 --device none", "7,x", "7,x", "0 1 2", ""},
		{"--device none --virtual-local-rank", "5,6,7", "5 6 7", "0", ""},
	} {
		t.Run(test.flags, func(t *testing.T) {
			t.Parallel()
			j := rig.NewJob(t, "--nproc-per-node", "3", "--max-restarts", "1").With("CUDA_VISIBLE_DEVICES=" + test.inherited)
			launcher := j.Start(strings.Fields(test.flags)...)
			j.Workers(1)
			j.Exit(1, 2, 1)
			for _, generation := range []int{1, 2} {
				j.Expect(generation, "CUDA_VISIBLE_DEVICES", strings.Fields(test.masks)...)
				j.Expect(generation, "LOCAL_RANK", strings.Fields(test.localRanks)...)
			}
			j.Equal("the choice is the script's", j.Workers(2)[0]["COORD_NO_DEVICE"] != "", strings.Contains(test.flags, "none"))
			j.Succeed(launcher)
			j.Contains(launcher.Stderr(), test.warning)
		})
	}
}

func TestRunAloneNeedsNoHomeNoTemporaryFolderAndNoStepOfItsOwn(t *testing.T) {
	t.Parallel()
	// Not even root can make a folder in a file.
	nowhere := filepath.Join(rig.File(t, "file", ""), "folder")
	j := rig.NewJob(t, "--framework", "mindspore").Script(`grep -c server_list "$RANK_TABLE_FILE"`).
		With("HOME="+nowhere, "TMPDIR="+nowhere, "SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_STEP_NODELIST=n0", "SLURM_STEP_NUM_TASKS=2")
	for _, launcher := range []*rig.Process{j.Start("--standalone"), j.Start("--nproc-per-node", "1")} {
		j.Equal("what ran", launcher.Succeed(), "1\n")
	}
}

func TestRunUsesThePythonThatItIsInstalledFor(t *testing.T) {
	t.Parallel()
	environment := filepath.Join(t.TempDir(), "env")
	j := rig.NewJob(t).Running(rig.File(t, "train.py", "import sys\nprint(sys.prefix, sys.argv[1:])\nimport absent_module\n"), "--", "--layers=4")
	rig.Start(t, j.Env, "python3", "-m", "venv", "--without-pip", environment).Succeed()
	j.Launcher = []string{filepath.Join(environment, "bin", "coordctl"), "run"}
	j.Must(os.Symlink(rig.Binary("coordctl"), j.Launcher[0]))

	launcher := j.Start()
	rig.ExpectEnd(t, launcher, 1, "No module named 'absent_module'", "Python is "+filepath.Join(environment, "bin", "python3"))
	j.Equal("what the script saw", launcher.Stdout(), environment+" ['--layers=4']\n")
}
