//go:build linux

package nvidia_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/internal/nvidia"
	"github.com/rankcoord/rankcoord/probe/standin"
)

// Made-up output of nvidia-smi.
const (
	smiHeader = "index, uuid, name, pci.bus_id, memory.total [MiB], memory.used [MiB], utilization.gpu [%], compute_mode, " +
		"compute_cap, mig.mode.current, ecc.errors.uncorrected.volatile.total, remapped_rows.failure, fabric.clusterUuid, fabric.cliqueId\n"
	smiRow0  = "0, GPU-aa-00, Model A, 00000000:0A:00.0, 8000 MiB, 10 MiB, 1 %, Default, 7.5, [N/A], [N/A], [N/A], N/A, N/A\n"
	smiQuery = smiHeader + smiRow0 +
		"1, GPU-bb-01, Model B, 00000000:0B:00.0, 80000 MiB, 70000 MiB, [N/A], Default, 9.0, Enabled, 0, No, 0000-0000, 0\n" +
		"2, GPU-bb-02, Model B, 00000001:0C:00.0, 80000 MiB, 5 MiB, 0 %, Exclusive_Process, 9.0, Disabled, 0, No, 12AB-0000, 7\n" +
		"3, GPU-bb-03, Model B, 00000001:0D:00.0, 80000 MiB, 5 MiB, 0 %, Default, 9.0, Disabled, 0, Yes, 12AB-0000, 7\n"
	smiApps    = "gpu_uuid, pid\nGPU-bb-02, 4242\n"
	smiListing = `GPU 0: Model A (UUID: GPU-aa-00)
GPU 1: Model B (UUID: GPU-bb-01)
  MIG 4g.40gb     Device  0: (UUID: MIG-cc-00)
  MIG 1g.10gb+me  Device  1: (UUID: MIG-cc-01)
GPU 2: Model B (UUID: GPU-bb-02)
GPU 3: Model B (UUID: GPU-bb-03)
`
)

func TestNvidiaSMI(t *testing.T) {
	m := standin.NewHost(t)
	m.Tool("nvidia-smi", standin.Outputs{"--query-gpu*": smiQuery, "--query-compute-apps*": smiApps, "-L": smiListing})
	r := m.Probe()
	standin.Expect(t, r, standin.Index, "gpu:0 gpu:1 gpu:2 gpu:3 gpu:4")
	standin.Expect(t, r, standin.UUID, "GPU-aa-00 MIG-cc-00 GPU-bb-02 GPU-bb-03 MIG-cc-01")
	standin.Expect(t, r, standin.Address, "0000:0a:00.0 0000:0b:00.0 0001:0c:00.0 0001:0d:00.0 0000:0b:00.0")
	standin.Expect(t, r, standin.Total, "8000 40960 80000 80000 10240")
	standin.Expect(t, r, standin.Used, "10 ? 5 5 ?")
	standin.Expect(t, r, standin.Health, "free free busy failed free")
	standin.Expect(t, r, standin.PIDs, "[] [] [4242] [] []")
	standin.Expect(t, r, standin.Capability, "7.5/tf32=false "+standin.Times(4, "9.0/tf32=true"))
	standin.Expect(t, r, standin.Domain, "- - 12ab-0000.7 12ab-0000.7 -")
	standin.Equal(t, r.CUDAAvailable, true)
	standin.Equal(t, r.Notes, nil)
}

func TestNvidiaSMIOfAnOldDriver(t *testing.T) {
	m := standin.NewHost(t)
	m.Script("nvidia-smi", `for field in compute_cap fabric.cliqueId; do
		case "$1" in *$field*) echo "Field \"$field\" is not a valid field to query."; exit 2;; esac
	done
	printf 'index, uuid, memory.total [MiB]\n0, GPU-aa-00, 4000 MiB\n'`)
	standin.Expect(t, m.Probe(), standin.Total, "4000")
}

func TestNvidiaSMIThatNamesOnlyTheLostGPU(t *testing.T) {
	m := standin.NewHost(t)
	m.Tool("nvidia-smi", standin.Outputs{"--query-gpu*": smiHeader + smiRow0 + strings.NewReplacer("0, GPU-aa", "1, GPU-bb", "0A", "0B").Replace(smiRow0)})
	p := m.Prober(probe.Options{})
	standin.Expect(t, p.Probe(t.Context()), standin.Health, "free free")

	m.Script("nvidia-smi", "echo 'Unable to determine the device handle for GPU0000:0B:00.0: Unknown Error'; exit 15")
	r := p.Probe(t.Context())
	standin.Expect(t, r, standin.Reason, "- the GPU is lost")
	standin.ExpectNote(t, r, "exit status 15")
}

func TestFailureIsNotAbsence(t *testing.T) {
	const noDriver = `echo "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."; exit 9`
	for _, tc := range []struct {
		script string
		onBus  bool
		want   string
	}{
		{script: "echo nonsense $$", want: "nvidia: nvidia-smi printed something unknown"},
		{script: "kill -KILL $$", want: "signal: killed"},
		{script: "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18", want: "mismatch"},
		{script: noDriver, onBus: true, want: "exit status 9"},
		{script: noDriver},
		{script: "echo 'No devices were found'; exit 6"},
	} {
		m := standin.NewHost(t)
		m.Script("nvidia-smi", tc.script)
		if tc.onBus {
			m.File(driver.PCIDevices+"/0000:0a:00.0/vendor", "0x10de")
			m.File(driver.PCIDevices+"/0000:0a:00.0/class", "0x030200")
		}
		p := m.Prober(probe.Options{})
		got := p.Probe(t.Context()).Failure()
		if !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: the failure is %q, want %q", tc.script, got, tc.want)
		}
		standin.Equal(t, p.Probe(t.Context()).Failure(), got)
	}
}

func TestCapturedNVIDIA(t *testing.T) {
	c := standin.Reference(t, "nvidia")
	all := func(d device.Device) any {
		return fmt.Sprint([]any{d.Name, standin.Used(d), standin.Total(d), standin.Load(d), d.ComputeCapability, d.Health}, d.NVLinkDomain)
	}
	for capture, want := range map[string]string{
		"h100":             "[NVIDIA H100 80GB HBM3 19818 81559 100 9.0 busy]",
		"l40s":             "[NVIDIA L40S 1235 46068 9 8.9 free]",
		"rtx4080s":         "[NVIDIA GeForce RTX 4080 SUPER 1474 16376 7 8.9 free]",
		"rtx2080s-windows": "[NVIDIA GeForce RTX 2080 SUPER 1296 8192 7 7.5 free]",
		"gb10":             "[NVIDIA GPU ? 0 0  free]",
	} {
		_, r := c.Play("nvidia-smi", standin.Outputs{"--query-gpu*": "query-gpu-" + capture, "--query-compute-apps*": "compute-apps-h100"})
		standin.Expect(t, r, all, want)
		if capture == "h100" {
			standin.Expect(t, r, standin.PIDs, "[11327 11328 11345]")
		}
	}

	_, r := c.Play("nvidia-smi", standin.Outputs{"--query-gpu*": "query-gpu-h200-mig", "-L": "list-h200-mig"})
	standin.Expect(t, r, standin.Index, standin.Counting("gpu:", 5))
	standin.Expect(t, r, func(d device.Device) any { return d.MIG && d.Usable && strings.HasPrefix(d.UUID, "MIG-") }, standin.Times(5, "true"))
	standin.Expect(t, r, func(d device.Device) any { return d.MemoryTotalMiB >> 10 }, "71 71 35 18 18")
	gpus, err := nvidia.ParseQuery(c.Text("query-gpu-h200-mig"))
	standin.Must(t, err)
	standin.Equal(t, all(gpus[0].Device), any("[NVIDIA H200 16959 143771 ? 9.0 ]"))
}

func FuzzNvidiaSMI(f *testing.F) {
	standin.FuzzDevices(f, func(text string) ([]driver.Reading, error) {
		gpus, err := nvidia.ParseQuery(text)
		if err != nil {
			return nil, err
		}
		nvidia.AddProcesses(new(driver.Host), gpus, text, true)
		all, err := nvidia.ExpandSlices(gpus, smiListing)
		if len(all) == 0 && strings.Contains(text, "Enabled") {
			all = make([]driver.Reading, 1) // MIG with no slices truly is no device
		}
		return nvidia.NumberSlices(all), err
	}, smiQuery, smiApps)
}

func FuzzNvidiaSMIListing(f *testing.F) {
	gpus, err := nvidia.ParseQuery(smiQuery)
	standin.Must(f, err)
	standin.FuzzDevices(f, func(text string) ([]driver.Reading, error) {
		all, err := nvidia.ExpandSlices(gpus, text)
		return nvidia.NumberSlices(all), err
	}, smiListing)
}
