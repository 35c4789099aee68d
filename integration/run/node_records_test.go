//go:build linux

package run

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/probe/device"
)

func TestRunObeysADrainFromBeforeItStarted(t *testing.T) {
	t.Parallel()
	j, c := rig.NewStandingJob(t, "2")
	earlier := j.Launch("sick")
	c.AwaitReadyNode("sick")
	c.Ctl("drain", "sick").Succeed()
	earlier.Signal(syscall.SIGTERM)
	earlier.Wait()
	c.Contains(c.Ctl("nodes").Succeed(), "lost (drained)", "sick: lost: no agent is running under this name")

	// The second launcher of the machine registers with a suffix.
	launchers := []*rig.Process{j.Launch("sick", "--rdzv-id", "next"), j.Launch("sick", "--rdzv-id", "next")}
	c.AwaitReason("next", api.Waiting, "sick-2", "drained")
	j.ExpectNoGeneration(1)
	c.Ctl("undrain", "sick").Succeed()
	j.Expect(1, "NODE", "sick")
	j.Succeed(launchers...)
}

func TestRunKnowsTheFaultsThatEarlierAgentsFound(t *testing.T) {
	t.Parallel()
	j, c := rig.NewStandingJob(t, "1", "--nproc-per-node", "1")
	// expectMask runs a job of its own on the node, whose devices all look well.
	expectMask := func(name, want string) {
		t.Helper()
		next := j.Again().With("COORD_SIMULATE=gpu=3")
		launcher := next.Launch("sick", "--rdzv-id", name)
		next.Expect(1, "CUDA_VISIBLE_DEVICES", want)
		next.Succeed(launcher)
	}
	failed := func(index int) func(api.Node) bool {
		return func(n api.Node) bool { return len(n.Devices) > index && n.Devices[index].Health == device.Failed }
	}

	j.Write("conditions", "")
	first := j.With("COORD_SIMULATE=gpu=3,conditions=" + filepath.Join(j.Dir, "conditions")).Launch("sick")
	j.Expect(1, "CUDA_VISIBLE_DEVICES", "0,1,2")
	j.Write("conditions", "2 failed Xid 79")
	c.AwaitNode("sick", "to have a failed device", failed(2))
	j.Succeed(first)
	c.Contains(c.Ctl("nodes").Succeed(), "sick: device GPU-", "failed: Xid 79")
	expectMask("second", "0,1")

	j.Write("daemon", "0 failed ECC error")
	c.Agent("sick", "--simulate", "gpu=3,conditions="+filepath.Join(j.Dir, "daemon"))
	c.AwaitNode("sick", "to have a failed device", failed(0))
	expectMask("third", "1")

	j.Write("daemon", "")
	c.Ctl("undrain", "sick").Succeed()
	expectMask("fourth", "0,1,2")
}

func TestRunHidesNoDeviceThatTheUserLeftVisible(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ simulate, variable, mask, workers string }{
		{"gpu=8", "CUDA_VISIBLE_DEVICES", "0,2,3,4,5", "4"},
		{"gpu=8", "CUDA_VISIBLE_DEVICES", "5,1,3", "1"},
		{"npu=8", "ASCEND_RT_VISIBLE_DEVICES", "1,2,6", "2"},
	} {
		j := rig.NewJob(t, "--standalone", "--simulate", c.simulate, "--nproc-per-node", c.workers).With(c.variable + "=" + c.mask)
		launcher := j.Start()
		j.Expect(1, c.variable, c.mask)
		j.Succeed(launcher)
	}
}
