//go:build linux

package run

import (
	"path/filepath"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/probe/device"
)

func TestRunCountsADeviceThatVanishedBeforeItStarted(t *testing.T) {
	t.Parallel()
	j, c := rig.NewStandingJob(t, "1", "--nproc-per-node", "auto")
	conditions := filepath.Join(j.Dir, "conditions")
	c.Agent("sick", "--simulate", "gpu=3,conditions="+conditions)
	c.AwaitReadyNode("sick")
	j.Write("conditions", "2 gone")
	c.AwaitNode("sick", "to have lost a device", func(n api.Node) bool { return n.Devices[2].Health == device.Failed })

	launcher := j.With("COORD_SIMULATE=gpu=3,conditions="+conditions).Launch("sick", "--rdzv-id", "next")
	c.AwaitReason("next", api.Waiting, "sick has 2 of 3 usable devices (2 failed)")
	j.ExpectNoGeneration(1)

	c.Ctl("undrain", "sick").Succeed()
	j.Expect(1, "WORLD_SIZE", "2")
	j.Succeed(launcher)
}

func TestRunSaysThatItsMaskNamesAMissingDevice(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--standalone", "--simulate", "gpu=2", "--nproc-per-node", "auto").With("CUDA_VISIBLE_DEVICES=0,1,2")
	launcher := j.Start()
	launcher.Await("CUDA_VISIBLE_DEVICES ends at")
	j.Expect(1, "WORLD_SIZE", "2")
	j.Succeed(launcher)
}
