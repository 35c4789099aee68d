//go:build linux && cgo

package nvidia_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/internal/nvidia"
	"github.com/rankcoord/rankcoord/probe/standin"
)

func TestNVML(t *testing.T) {
	library := standin.NVML(t)

	t.Run("readings", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 7", "clique 4", "chatter",
			"0 used 40959", "0 load 49", "0 exclusive", "1 used 40960", "2 exclusive", "2 pid 77",
			"3 unsupported", "4 denied", "5 ecc 1", "6 remap")
		m.Setenv("COORD_SECRET=hush")
		r := m.Probe()
		standin.Expect(t, r, standin.Index, "gpu:0 gpu:1 gpu:2 gpu:3 gpu:4 gpu:5")
		standin.Expect(t, r, standin.Health, "free busy busy free failed failed")
		standin.Expect(t, r, standin.Used, "40959 40960 0 ? 0 0")
		standin.Expect(t, r, standin.Load, "49 0 0 ? 0 0")
		standin.Expect(t, r, standin.PIDs, "[] [] [77] [] [] []")
		standin.Equal(t, r.Devices[5].Info, device.Info{
			Kind: device.GPU, Vendor: device.NVIDIA, Index: 5, UUID: r.Devices[5].UUID, Name: "Stand-in GPU",
			MemoryTotalMiB: 81920, PCIAddress: "00fe:a6:00.0", CPUs: "0-3,8,63-64", ComputeCapability: "9.0", TF32: true,
			NVLinkDomain: "abababab-abab-abab-abab-abababababab.4",
		})
		environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", hardware.PID()))
		if err != nil || hardware.PID() == os.Getpid() || strings.Contains(string(environ), "hush") {
			t.Errorf("the library runs where the secret is (%v)", err)
		}
	})

	t.Run("Xids", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 7")
		p := m.Prober(probe.Options{})
		standin.Expect(t, p.Probe(t.Context()), standin.Domain, standin.Times(7, "-"))
		// These arrive in order, so by the last the others have been judged.
		hardware.Set(t, "gpus 7", "0 xid 13", "1 xid 31", "2 xid 43", "3 xid 45", "4 xid 68", "5 xid 94", "6 xid 79")
		standin.Eventually(t, "the last is seen", func() bool { return len(p.Faults()) > 0 })
		hardware.Set(t, "gpus 7")
		standin.Expect(t, p.Probe(t.Context()), standin.Reason, standin.Times(6, "-")+" Xid 79")
		p.SetFaults(nil)
		standin.Expect(t, p.Probe(t.Context()), standin.Health, standin.Times(7, "free"))
	})

	t.Run("MIG", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 2", "0 mig 3")
		p := m.Prober(probe.Options{})
		r := p.Probe(t.Context())
		standin.Expect(t, r, func(d device.Device) any { return d.Alone() }, "true false true true")
		standin.Expect(t, r, standin.Total, "10240 81920 10240 10240")
		hardware.Set(t, "gpus 2", "0 mig 3", "0 xid 95", "0 instance 2")
		standin.AwaitChange(t, p)
		standin.Expect(t, p.Probe(t.Context()), standin.Health, "free free failed free")

		parent := strings.Replace(r.Devices[1].UUID, "00000001", "00000000", 1)
		m.Setenv("CUDA_VISIBLE_DEVICES=MIG-" + parent + "/3/0,1")
		standin.Expect(t, m.Probe(), standin.Index, "gpu:3 gpu:1")
	})

	t.Run("a lost GPU", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 3")
		p := m.Prober(probe.Options{})
		uuids := standin.Show(p.Probe(t.Context()), standin.UUID)
		hardware.Set(t, "gpus 3", "1 lost")
		standin.Expect(t, p.Probe(t.Context()), standin.Reason, "- the GPU is lost -")
		standin.Expect(t, m.Probe(), standin.Health, "free failed free") // to a prober that never saw it whole

		hardware.Set(t, "gpus 3", "crash")
		p.Probe(t.Context())
		hardware.Set(t, "gpus 3", "1 lost")
		r := p.Probe(t.Context()) // through a child that never saw it whole
		standin.Expect(t, r, standin.UUID, uuids)
		standin.Expect(t, r, standin.Health, "free failed free")
	})

	t.Run("a crash", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 2")
		p := m.Prober(probe.Options{})
		good := p.Probe(t.Context())
		hardware.Set(t, "crash")
		r := p.Probe(t.Context())
		standin.Equal(t, r.Devices, good.Devices)
		standin.ExpectNote(t, r, "NVML crashed", "SIGSEGV")
		hardware.Set(t, "gpus 2")
		standin.Equal(t, p.Probe(t.Context()), good)
	})

	t.Run("a call that never returns", func(t *testing.T) {
		m, hardware := library.Host(t, "gpus 2")
		p := m.Prober(probe.Options{Timeout: 500 * time.Millisecond})
		healthy := func() bool { r := p.Probe(t.Context()); return len(r.Devices) == 2 && r.Notes == nil }
		standin.Eventually(t, "the GPUs are read", healthy)
		pid := hardware.PID()
		hardware.Set(t, "hang")
		standin.Eventually(t, "the hang is reported", func() bool {
			r := p.Probe(t.Context())
			standin.Expect(t, r, standin.Health, "free free")
			return standin.HasNote(r, "NVML: no answer within 500ms")
		})
		standin.Eventually(t, "the child ends", func() bool { return standin.Ended(pid) })
		hardware.Set(t, "gpus 2")
		standin.Eventually(t, "the probe recovers", healthy)
	})

	t.Run("nvidia-smi takes over", func(t *testing.T) {
		m, _ := library.Host(t, "nodriver")
		standin.ExpectNote(t, m.Probe(), "NVML cannot start: Driver Not Loaded")
		m.Tool("nvidia-smi", standin.Outputs{"--query-gpu*": smiHeader + smiRow0})
		standin.Expect(t, m.Probe(), standin.Name, "Model A")

		m.Setenv("LD_LIBRARY_PATH=" + m.Root)
		m.File("libnvidia-ml.so.1", "not a library")
		standin.Expect(t, m.Probe(), standin.Name, "Model A")
	})

	t.Run("the child ends with the prober", func(t *testing.T) {
		m, hardware := library.Host(t, "hang")
		p := m.Prober(probe.Options{})
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		standin.ExpectNote(t, p.Probe(cancelled), "nvidia: no answer yet")
		standin.Eventually(t, "the child starts", func() bool { return hardware.PID() != 0 })
		standin.Must(t, p.Close())
		standin.Eventually(t, "the child ends", func() bool { return standin.Ended(hardware.PID()) })
	})

	t.Run("a hung child ends with its parent", func(t *testing.T) {
		_, hardware := library.Host(t, "hang")
		cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
		cmd.Args = []string{driver.ChildName, nvidia.Vendor.Library.Name}
		requests, err := cmd.StdinPipe()
		standin.Must(t, err)
		standin.Must(t, cmd.Start())
		_, err = fmt.Fprintln(requests)
		standin.Must(t, err)
		standin.Eventually(t, "the library starts", func() bool { return hardware.PID() != 0 })
		standin.Must(t, requests.Close()) // all that a child sees of its parent's death
		standin.Eventually(t, "the child ends", func() bool { return standin.Ended(cmd.Process.Pid) })
		standin.Must(t, cmd.Wait())
	})
}

func TestNVMLOfAnOldDriver(t *testing.T) {
	library := standin.NVML(t, "nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetGpuFabricInfo*", "nvmlDeviceGetRemappedRows",
		"nvmlDeviceGetMigMode", "nvmlDeviceGetComputeRunningProcesses_v3", "nvmlEventSetWait_v2", "nvmlErrorString")
	m, hardware := library.Host(t, "gpus 2", "clique 4")
	r := m.Probe()
	standin.Expect(t, r, standin.Used, "500 500")
	standin.Expect(t, r, standin.Domain, "- -")
	standin.Equal(t, r.Notes, nil)

	hardware.Set(t, "nodriver")
	standin.ExpectNote(t, m.Probe(), "NVML cannot start: error 9")
}
