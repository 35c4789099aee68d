package probe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/standin"
)

func TestADeviceThatVanishedBeforeTheFirstProbe(t *testing.T) {
	const twoGPUs = "index, uuid, memory.total [MiB]\n0, GPU-a-0, 100 MiB\n1, GPU-a-1, 100 MiB"
	for name, c := range map[string]struct {
		onBus  int
		env    []string
		chosen []int
		want   string
	}{
		"is counted":                         {onBus: 3, want: "free free failed"},
		"even if it has left the bus":        {onBus: 2, want: "free free failed"},
		"and under a mask that names it":     {onBus: 3, env: []string{"CUDA_VISIBLE_DEVICES=0,1,2"}, want: "free free failed"},
		"but not under a mask that does not": {onBus: 3, env: []string{"CUDA_VISIBLE_DEVICES=0,1"}, want: "free free"},
		"nor beside chosen indices":          {onBus: 3, chosen: []int{1}, want: "free"},
		"nor in a container that has a few":  {onBus: 8, want: "free free"},
	} {
		t.Run(name, func(t *testing.T) {
			m := standin.NewHost(t)
			m.Setenv(c.env...)
			m.Script("nvidia-smi", "echo '"+twoGPUs+"'")
			for i := range c.onBus {
				m.File(fmt.Sprintf("%s/0000:0%d:00.0/vendor", driver.PCIDevices, i), "0x10de")
				m.File(fmt.Sprintf("%s/0000:0%d:00.0/class", driver.PCIDevices, i), "0x030200")
			}
			p := m.Prober(probe.Options{Device: device.Selector{Kind: device.GPU, Indices: c.chosen}})
			p.SetFaults(map[string]string{"GPU-a-2": "Xid 79"})
			r := p.Probe(t.Context())
			standin.Expect(t, r, standin.Health, c.want)
			if last := r.Devices[len(r.Devices)-1]; last.Health == device.Failed {
				standin.Equal(t, fmt.Sprint(last.Index, " ", last.Identity(probe.BootID()), " ", last.Reason), "2 GPU-a-2 Xid 79")
			}
		})
	}
}

func TestAGPUThatSlurmCountsAndTheDriverDoesNot(t *testing.T) {
	for env, want := range map[string]string{
		"SLURM_GPUS_ON_NODE=3":                             "free free failed",
		"SLURM_GPUS_ON_NODE=3 CUDA_VISIBLE_DEVICES=0,1,2":  "free free failed",
		"SLURM_STEP_GPUS=4,5,6 CUDA_VISIBLE_DEVICES=0,1,2": "free free failed",
		"SLURM_GPUS_ON_NODE=2":                             "free free",
		"SLURM_GPUS_ON_NODE=3 CUDA_VISIBLE_DEVICES=1":      "free",
		"SLURM_GPUS_ON_NODE=3 CUDA_VISIBLE_DEVICES=":       "",
		"CUDA_VISIBLE_DEVICES=0,1,2":                       "free free",
	} {
		t.Run(env, func(t *testing.T) {
			m := standin.NewHost(t)
			m.Setenv(strings.Fields(env)...)
			standin.Expect(t, m.Prober(probe.Options{Simulate: "gpu=2"}).Probe(t.Context()), standin.Health, want)
		})
	}
	m := standin.NewHost(t)
	m.Setenv("SLURM_GPUS_ON_NODE=1")
	m.Script("nvidia-smi", "echo 'No devices were found'; exit 6")
	standin.Expect(t, m.Probe(), standin.Health, "failed")
}
