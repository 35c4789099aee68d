//go:build linux && cgo

package probe

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// withLibrary returns a machine that has a stand-in library, and its controls.
func withLibrary(t *testing.T, library standin.Library, settings ...string) (machine, standin.Machine) {
	m, hardware := newMachine(t), library.Machine(t, settings...)
	m.setenv(hardware.Env()...)
	return m, hardware
}

func TestNVML(t *testing.T) {
	library := standin.NVML(t)

	t.Run("readings", func(t *testing.T) {
		m, hardware := withLibrary(t, library, "gpus 7", "clique 4", "chatter",
			"0 used 40959", "0 load 49", "0 exclusive", "1 used 40960", "2 exclusive", "2 pid 77",
			"3 unsupported", "4 denied", "5 ecc 1", "6 remap")
		m.setenv("COORD_SECRET=hush")
		r := m.probe()
		expect(t, r, index, "gpu:0 gpu:1 gpu:2 gpu:3 gpu:4 gpu:5")
		expect(t, r, health, "free busy busy free failed failed")
		expect(t, r, used, "40959 40960 0 ? 0 0")
		expect(t, r, load, "49 0 0 ? 0 0")
		expect(t, r, pids, "[] [] [77] [] [] []")
		equal(t, r.Devices[5].Info, device.Info{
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
		m, hardware := withLibrary(t, library, "gpus 7")
		p := m.prober(Options{})
		expect(t, p.Probe(t.Context()), domain, times(7, "-"))
		// These arrive in order, so by the last the others have been judged.
		hardware.Set(t, "gpus 7", "0 xid 13", "1 xid 31", "2 xid 43", "3 xid 45", "4 xid 68", "5 xid 109", "6 xid 79")
		awaitChange(t, p)
		hardware.Set(t, "gpus 7")
		expect(t, p.Probe(t.Context()), reason, times(6, "-")+" Xid 79")
		p.SetFaults(nil)
		expect(t, p.Probe(t.Context()), health, times(7, "free"))
	})

	t.Run("MIG", func(t *testing.T) {
		m, hardware := withLibrary(t, library, "gpus 2", "0 mig 3")
		p := m.prober(Options{})
		r := p.Probe(t.Context())
		expect(t, r, func(d device.Device) any { return d.Alone() }, "true false true true")
		expect(t, r, total, "10240 81920 10240 10240")
		hardware.Set(t, "gpus 2", "0 mig 3", "0 xid 94", "0 instance 2")
		awaitChange(t, p)
		expect(t, p.Probe(t.Context()), health, "free free failed free")

		parent := strings.Replace(r.Devices[1].UUID, "00000001", "00000000", 1)
		m.setenv("CUDA_VISIBLE_DEVICES=MIG-" + parent + "/3/0,1")
		expect(t, m.probe(), index, "gpu:3 gpu:1")
	})

	t.Run("a lost GPU", func(t *testing.T) {
		m, hardware := withLibrary(t, library, "gpus 3")
		p := m.prober(Options{})
		uuids := show(p.Probe(t.Context()), uuid)
		hardware.Set(t, "gpus 3", "1 lost")
		expect(t, p.Probe(t.Context()), reason, "- "+gpuLost+" -")
		expect(t, m.probe(), health, "free failed free") // to a prober that never saw it whole

		hardware.Set(t, "gpus 3", "crash")
		p.Probe(t.Context())
		hardware.Set(t, "gpus 3", "1 lost")
		r := p.Probe(t.Context()) // through a child that never saw it whole
		expect(t, r, uuid, uuids)
		expect(t, r, health, "free failed free")
	})

	t.Run("a crash", func(t *testing.T) {
		m, hardware := withLibrary(t, library, "gpus 2")
		p := m.prober(Options{})
		good := p.Probe(t.Context())
		hardware.Set(t, "crash")
		r := p.Probe(t.Context())
		equal(t, r.Devices, good.Devices)
		expectNote(t, r, "NVML crashed", "SIGSEGV")
		hardware.Set(t, "gpus 2")
		equal(t, p.Probe(t.Context()), good)
	})

	t.Run("a call that never returns", func(t *testing.T) {
		m, hardware := withLibrary(t, library, "gpus 2")
		p := m.prober(Options{Timeout: 500 * time.Millisecond})
		healthy := func() bool { r := p.Probe(t.Context()); return len(r.Devices) == 2 && r.Notes == nil }
		eventually(t, "the GPUs are read", healthy)
		pid := hardware.PID()
		hardware.Set(t, "hang")
		eventually(t, "the hang is reported", func() bool {
			r := p.Probe(t.Context())
			expect(t, r, health, "free free")
			return hasNote(r, "NVML: no answer within 500ms")
		})
		eventually(t, "the child ends", func() bool { return ended(pid) })
		hardware.Set(t, "gpus 2")
		eventually(t, "the probe recovers", healthy)
	})

	t.Run("nvidia-smi takes over", func(t *testing.T) {
		m, _ := withLibrary(t, library, "nodriver")
		expectNote(t, m.probe(), "NVML cannot start: Driver Not Loaded")
		m.tool("nvidia-smi", outputs{"--query-gpu*": smiHeader + smiRow0})
		expect(t, m.probe(), name, "Model A")

		m.setenv("LD_LIBRARY_PATH=" + m.root)
		m.file("libnvidia-ml.so.1", "not a library")
		expect(t, m.probe(), name, "Model A")
	})

	t.Run("the child ends with the prober", func(t *testing.T) {
		m, hardware := withLibrary(t, library, "hang")
		p := m.prober(Options{})
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		expectNote(t, p.Probe(cancelled), "nvidia: no answer yet")
		eventually(t, "the child starts", func() bool { return hardware.PID() != 0 })
		must(t, p.Close())
		eventually(t, "the child ends", func() bool { return ended(hardware.PID()) })
	})

	t.Run("a hung child ends with its parent", func(t *testing.T) {
		_, hardware := withLibrary(t, library, "hang")
		cmd := exec.CommandContext(t.Context(), "/proc/self/exe")
		cmd.Args = []string{childName, nvmlLibrary.name}
		requests, err := cmd.StdinPipe()
		must(t, err)
		must(t, cmd.Start())
		_, err = fmt.Fprintln(requests)
		must(t, err)
		eventually(t, "the library starts", func() bool { return hardware.PID() != 0 })
		must(t, requests.Close()) // all that a child sees of its parent's death
		eventually(t, "the child ends", func() bool { return ended(cmd.Process.Pid) })
		must(t, cmd.Wait())
	})
}

func TestNVMLOfAnOldDriver(t *testing.T) {
	library := standin.NVML(t, "nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetGpuFabricInfo*", "nvmlDeviceGetRemappedRows",
		"nvmlDeviceGetMigMode", "nvmlDeviceGetComputeRunningProcesses_v3", "nvmlEventSetWait_v2", "nvmlErrorString")
	m, hardware := withLibrary(t, library, "gpus 2", "clique 4")
	r := m.probe()
	expect(t, r, used, "500 500")
	expect(t, r, domain, "- -")
	equal(t, r.Notes, nil)

	hardware.Set(t, "nodriver")
	expectNote(t, m.probe(), "NVML cannot start: error 9")
}
