//go:build linux && cgo

package nvidia_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// expectVerdict checks a device against its health and part of its reason. With no part, it must have no reason.
func expectVerdict(t *testing.T, what string, d device.Device, want string) {
	t.Helper()
	health, reason, _ := strings.Cut(want, " ")
	if string(d.Health) != health || !strings.Contains(d.Reason, reason) || (reason == "") != (d.Reason == "") || d.Usable != (health == "free") {
		t.Errorf("%s: the GPU is %s (%s), want %s", what, d.Health, d.Reason, want)
	}
}

func TestTheDriversVerdicts(t *testing.T) {
	library := standin.NVML(t)

	t.Run("last only as long as it gives them", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 2")
		p := m.Prober(probe.Options{AllowBusy: true})
		for setting, want := range map[string]string{
			"unsupported": "free", "forbidden": "free", "fabric 1": "free", "status 3": "free", "health 426": "free", "clocks 5": "free",
			"recovery 1": "failed reset", "recovery 3": "failed drained", "recovery 4": "failed reset", "prohibited": "failed Prohibited",
			"fabric 2": "failed not started", "fabric 3": "failed not started", "status 999": "failed unhealthy", "health 16": "failed unhealthy",
			"fabric 3\n1 status 3": "failed not started", "fabric 9": "free", "unopenable": "failed lost",
			"erratic": "failed errors", "pending": "free remap", "clocks 64": "free slowdown", "width 8": "free x8, not x16", "health 1": "free degraded",
		} {
			hardware.Set(t, "gpus 2", "1 "+setting)
			r := p.Probe(t.Context())
			standin.Equal(t, r.Notes, nil)
			expectVerdict(t, "beside "+setting, r.Devices[0], "free")
			expectVerdict(t, setting, r.Devices[1], want)
		}
		hardware.Set(t, "gpus 2", "1 recovery 2")
		expectVerdict(t, "beside a reboot", p.Probe(t.Context()).Devices[0], "failed reboot")
		standin.Equal(t, len(p.Faults()), 0)
	})

	t.Run("NVLink errors count if they rise", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 2", "0 replays 9", "1 replays 9")
		p := m.Prober(probe.Options{})
		p.Probe(t.Context())
		hardware.Set(t, "gpus 2", "0 replays 9", "1 replays 50")
		for range 2 {
			standin.Expect(t, p.Probe(t.Context()), standin.Reason, "- its NVLink errors are rising")
		}
	})

	t.Run("an Xid that is not fatal has it asked", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 1")
		p := m.Prober(probe.Options{})
		p.Probe(t.Context())
		hardware.Set(t, "gpus 1", "0 xid 154", "0 recovery 1")
		standin.AwaitChange(t, p)
		expectVerdict(t, "Xid 154", p.Probe(t.Context()).Devices[0], "failed reset")
	})

	t.Run("a site changes the fatal set", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 4")
		p := m.Prober(probe.Options{FatalXids: "-79,+63,-ecc"})
		p.Probe(t.Context())
		hardware.Set(t, "gpus 4", "0 xid 79", "1 ecc 1", "2 xid 48", "3 xid 63")
		standin.Eventually(t, "two have failed", func() bool { return len(p.Faults()) >= 2 })
		standin.Expect(t, p.Probe(t.Context()), standin.Health, "free free failed failed")
		if _, err := probe.New(probe.Options{FatalXids: "79,x"}); err == nil {
			t.Error("x was taken for an Xid")
		}
	})

	t.Run("who is on it", func(t *testing.T) {
		m, _ := library.Host(t, "gpus 5", "0 used 70000", "1 load 100", "2 used 70000", "2 numa 2",
			"3 exclusive", "3 pid 77", "3 mps", "4 used 70000", "4 pid 78")
		standin.Expect(t, m.Probe(), standin.Health, "busy busy free free busy")
		m.OutsideContainers()
		standin.Expect(t, m.Probe(), standin.Health, "free free free free busy")
	})

	t.Run("masks go by UUID after a loss", func(t *testing.T) {
		m, _ := library.Host(t, "gpus 3", "1 lost")
		last := m.Probe().Devices[2].Info
		env, _ := device.Mask([]device.Info{last}, false)
		standin.Equal(t, env["CUDA_VISIBLE_DEVICES"], last.UUID)
	})

	t.Run("the kernel has one more", func(t *testing.T) {
		m, _ := library.Host(t, "gpus 2")
		for minor := range 4 {
			m.File(fmt.Sprintf("/proc/driver/nvidia/gpus/00fe:a%d:00.0/information", minor), fmt.Sprintf("GPU UUID: \t GPU-????\nDevice Minor: \t %d\n", minor))
		}
		standin.Expect(t, m.Probe(), standin.Health, "free free") // as in a container that was given two
		m.File("/dev/nvidia3", "")
		standin.Expect(t, m.Probe(), standin.Reason, "- - the GPU is lost")
		m.Setenv("CUDA_VISIBLE_DEVICES=0,1")
		standin.Expect(t, m.Probe(), standin.Health, "free free")
	})

	t.Run("no permission", func(t *testing.T) {
		m, _ := library.Host(t, "gpus 1", "0 denied")
		standin.ExpectNote(t, m.Probe(), "permission denied")
	})
}

func TestVerdictsThroughNvidiaSMI(t *testing.T) {
	for _, c := range []struct{ columns, values, apps, want string }{
		{"gpu_recovery_action", "Reset", "", "failed reset"},
		{"gpu_recovery_action", "Reboot", "", "failed reboot"},
		{"gpu_recovery_action", "Drain P2P", "", "failed drained"},
		{"gpu_recovery_action", "Unknown Error", "", "free"},
		{"gpu_recovery_action, fabric.state, fabric.status", "[Insufficient Permissions], N/A, N/A", "", "free"},
		{"fabric.state, fabric.status", "In Progress, N/A", "", "failed not started"},
		{"fabric.state, fabric.status", "Completed, Insufficient Resources", "", "failed unhealthy"},
		{"pcie.link.width.current, pcie.link.width.max", "4, 16", "", "free x4"},
		{"memory.used, utilization.gpu", "[Unknown Error], [Unknown Error]", "", "failed errors"},
		{"utilization.gpu", "100 %", "", "free"},
		{"utilization.gpu", "100 %", "GPU-a-0, 77, python", "busy load"},
		{"compute_mode", "Exclusive_Process", "GPU-a-0, 77, nvidia-cuda-mps-server", "free"},
	} {
		m := standin.NewHost(t)
		m.OutsideContainers()
		m.Tool("nvidia-smi", standin.Outputs{
			"--query-gpu*":          "uuid, memory.total, " + c.columns + "\nGPU-a-0, 100, " + c.values,
			"--query-compute-apps*": "gpu_uuid, pid, process_name\n" + c.apps,
		})
		expectVerdict(t, c.values, m.Probe().Devices[0], c.want)
	}
}
