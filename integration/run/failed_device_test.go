//go:build linux

package run

import (
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func withFailedGPU(t *testing.T) string {
	return "gpu=4,conditions=" + rig.File(t, "conditions", "1 failed Xid 79\n")
}

func TestRunAloneRefusesToBeSmallerThanAskedFor(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--simulate", withFailedGPU(t), "--nproc-per-node", "gpu")
	launcher := j.Start()
	rig.ExpectEnd(t, launcher, 1, "gpu:1 has failed (Xid 79)", "--nproc-per-node 3")
	if strings.Contains(launcher.Stderr(), "--allow-busy") {
		t.Error("sharing was offered as the remedy for a failed device")
	}
	j.ExpectNoGeneration(1)
}

func TestRunOnFewerDevicesWhenAsked(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		mask        string
		flags       []string
		size, first string
	}{
		{"0,1,2,3", []string{"--nproc-per-node", "3"}, "3", "0,2,3"},
		{"0,3", []string{"--nproc-per-node", "gpu"}, "2", "0,3"},
		{"0,1,2,3", []string{"--nproc-per-node", "2", "--device", "gpu:0,1,2"}, "2", "0,2"},
	} {
		j := rig.NewJob(t, "--simulate", withFailedGPU(t)).With("CUDA_VISIBLE_DEVICES=" + test.mask)
		launcher := j.Start(test.flags...)
		j.Expect(1, "WORLD_SIZE", test.size)
		if mask := j.Workers(1)[0]["CUDA_VISIBLE_DEVICES"]; !strings.HasPrefix(mask, test.first) {
			t.Errorf("%v: the mask is %s, want it to start with %s", test.flags, mask, test.first)
		}
		j.Succeed(launcher)
	}
}

func TestRunInAStepWaitsForANodeWithAllItsDevices(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--rdzv-endpoint", rig.Addr(t))
	host := stepTask(j, 0).Start("--simulate", "gpu=4")
	host.Await("ready: n0")
	unfit := stepTask(j, 1).Start("--simulate", withFailedGPU(t))
	host.Await("3 of 4 usable devices")
	j.ExpectNoGeneration(1)

	spare := stepTask(j, 1).Start("--simulate", "gpu=4", "--name", "spare")
	j.Expect(1, "WORLD_SIZE", "8")
	j.Succeed(host, spare)
	unfit.Wait()
}

func TestRunRefusesANodeWithFewerGPUsThanSlurmGaveIt(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--simulate", "gpu=7", "--nproc-per-node", "gpu").With("SLURM_GPUS_ON_NODE=8", "CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7")
	rig.ExpectEnd(t, j.Start(), 1, "Slurm gave this node 8 GPUs", "--nproc-per-node 7")
}

func TestRunTakesADegradedDeviceLast(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--simulate", "gpu=3,conditions="+rig.File(t, "conditions", "0 degraded\n"), "--nproc-per-node", "2")
	launcher := j.Start()
	j.Expect(1, "CUDA_VISIBLE_DEVICES", "1,2,0")
	j.Succeed(launcher)
}
