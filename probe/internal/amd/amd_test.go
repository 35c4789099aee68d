//go:build linux

package amd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/standin"
)

const kfdNodes = "/sys/class/kfd/kfd/topology/nodes"

// kfdGPU adds a GPU node with 4,096 MiB of video memory, 256 of it used.
func kfdGPU(m standin.Host, node, gfx, location int, uniqueID uint64) {
	dir := fmt.Sprint(kfdNodes, "/", node)
	m.File(dir+"/properties", fmt.Sprintf(
		"simd_count 8\ngfx_target_version %d\nvendor_id 4098\ndevice_id 1\nlocation_id %d\ndrm_render_minor %d\nunique_id %d\n",
		gfx, location, 128+node, uniqueID))
	for bank, heap := range []int{1, 2, 4} {
		m.File(fmt.Sprint(dir, "/mem_banks/", bank, "/properties"), fmt.Sprintf("heap_type %d\nsize_in_bytes %d\n", heap, 2048<<20))
		m.File(fmt.Sprint(dir, "/mem_banks/", bank, "/used_memory"), fmt.Sprint(128<<20))
	}
}

func amdMachine(t *testing.T) standin.Host {
	m := standin.NewHost(t)
	m.File(kfdNodes+"/0/properties", "cpu_cores_count 8\nsimd_count 0\n")
	kfdGPU(m, 2, 90010, 0xc300, 1<<63+5)
	kfdGPU(m, 3, 110000, 0x0309, 0)
	kfdGPU(m, 10, 90402, 0x0a00, 7)
	kfdGPU(m, 11, 90402, 0x0a01, 7)
	return m
}

func TestAMD(t *testing.T) {
	m := amdMachine(t)
	for _, minor := range []int{130, 138} {
		m.File(fmt.Sprint("/sys/class/drm/renderD", minor, "/device/gpu_busy_percent"), "80\n")
		m.File(fmt.Sprint("/sys/class/drm/renderD", minor, "/device/mem_info_vram_used"), fmt.Sprint(1000<<20))
	}
	m.File(driver.PCIDevices+"/0000:03:01.1/product_name", "Radeon Z\n")
	m.File(driver.PCIDevices+"/0000:03:01.1/ras/umc_err_count", "ue: 1\nce: 0\n")
	m.File(driver.PCIDevices+"/0000:c3:00.0/ras/umc_err_count", "ue: 0\nce: 40\n")
	r := m.Probe()
	standin.Expect(t, r, standin.Index, "gpu:0 gpu:1 gpu:2 gpu:3")
	standin.Expect(t, r, standin.Address, "0000:c3:00.0 0000:03:01.1 0000:0a:00.0 0000:0a:00.0")
	standin.Expect(t, r, standin.UUID, "GPU-8000000000000005 - "+standin.Times(2, "GPU-0000000000000007"))
	standin.Expect(t, r, standin.Partition, "- - 0 1")
	standin.Expect(t, r, standin.Name, "AMD gfx90a (1002:0001) Radeon Z "+standin.Times(2, "AMD gfx942 (1002:0001)"))
	standin.Expect(t, r, standin.Total, standin.Times(4, "4096"))
	standin.Expect(t, r, standin.Used, "1000 256 256 256")
	standin.Expect(t, r, standin.Health, "busy failed free free")
	standin.Equal(t, r.CUDAAvailable, false)
}

func TestAMDInAContainer(t *testing.T) {
	m := amdMachine(t)
	outside := m.Probe().Devices
	m.File("/dev/dri/renderD131", "")
	m.File("/dev/dri/renderD139", "")
	inside := m.Probe()
	standin.Expect(t, inside, standin.Index, "gpu:0 gpu:1")

	env, _, err := probe.Translate(inside, []device.Info{outside[3].Info, outside[1].Info}, true)
	standin.Must(t, err)
	standin.Equal(t, env, map[string]string{"ROCR_VISIBLE_DEVICES": "1,0", "HIP_VISIBLE_DEVICES": "0,1"})
	if _, _, err := probe.Translate(inside, []device.Info{outside[2].Info}, false); err == nil {
		t.Error("one partition was taken for another")
	}
}

func TestLosingADeviceDoesNotWidenTheMask(t *testing.T) {
	m := amdMachine(t)
	m.Setenv("ROCR_VISIBLE_DEVICES=0,1")
	p := m.Prober(probe.Options{})
	before := standin.Show(p.Probe(t.Context()), standin.Address)
	standin.Must(t, os.RemoveAll(m.Root+kfdNodes+"/2"))
	r := p.Probe(t.Context())
	standin.Expect(t, r, standin.Address, before)
	standin.Expect(t, r, standin.Health, "failed free")
	standin.Equal(t, r.Devices[1].Index, 0)
}

func TestAnIntegratedGPUIsUsedOnlyOnRequest(t *testing.T) {
	m := standin.NewHost(t)
	kfdGPU(m, 1, 110003, 0x0300, 0)
	asked := func(indices ...int) probe.Report {
		return m.Prober(probe.Options{Device: device.Selector{Kind: device.GPU, Indices: indices}}).Probe(t.Context())
	}
	standin.Expect(t, m.Probe(), standin.Index, "")
	standin.ExpectNote(t, m.Probe(), "--device gpu")
	standin.Expect(t, asked(), standin.Index, "gpu:0")

	kfdGPU(m, 2, 110000, 0x0400, 0)
	standin.Expect(t, asked(), standin.Index, "gpu:1")
	standin.Expect(t, asked(0), standin.Index, "gpu:0")
}

func TestAUserOutsideTheRenderGroup(t *testing.T) {
	m, access := amdMachine(t), driver.Access
	t.Cleanup(func() { driver.Access = access })
	m.File("/dev/dri/renderD130", "")
	driver.Access = func(string) error { return syscall.EACCES }
	standin.ExpectNote(t, m.Probe(), "permission denied", "render")
	driver.Access = func(string) error { return syscall.EPERM } // a cgroup's refusal is no failure
	standin.Equal(t, m.Probe().Failure(), "")
}

func TestOneVendorForAKind(t *testing.T) {
	m := amdMachine(t)
	m.Tool("nvidia-smi", standin.Outputs{"--query-gpu*": "name, memory.total\nModel A, 8000\n"})
	r := m.Probe()
	standin.Expect(t, r, standin.Name, "Model A")
	standin.ExpectNote(t, r, "amd: left out in favour of nvidia")

	m.Setenv("CUDA_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES=1")
	standin.Expect(t, m.Probe(), standin.Address, "0000:03:01.1")
}

func TestCapturedAMD(t *testing.T) {
	c := standin.Reference(t, "amd")
	tree := func(folder string) probe.Report {
		m := standin.NewHost(t)
		standin.Must(t, os.MkdirAll(m.Root+"/sys/class/kfd/kfd", 0o700))
		standin.Must(t, os.Symlink(filepath.Join(c.Dir, folder), m.Root+"/sys/class/kfd/kfd/topology"))
		return m.Probe()
	}
	distinct := func(r probe.Report, v standin.Aspect) int {
		seen := map[any]bool{}
		for _, d := range r.Devices {
			seen[v(d)] = true
		}
		return len(seen)
	}

	r := tree("kfd-mi210-8gpu")
	standin.Expect(t, r, func(d device.Device) any { return d.PCIAddress[5:7] }, "63 43 03 26 e3 c3 83 a3")
	standin.Expect(t, r, standin.Total, standin.Times(8, "0"))
	standin.Equal(t, distinct(r, standin.UUID), 8)

	r = tree("kfd-mi308x-32part")
	standin.Expect(t, r, standin.Index, standin.Counting("gpu:", 32))
	standin.Expect(t, r, standin.Partition, standin.Times(8, "0 1 2 3"))
	standin.Expect(t, r, standin.Name, standin.Times(32, "AMD gfx942 (1002:74a2)"))
	standin.Expect(t, r, func(d device.Device) any { return (d.MemoryTotalMiB + 512) >> 10 }, standin.Times(32, "48"))
	standin.Equal(t, []int{distinct(r, standin.UUID), distinct(r, standin.Address), distinct(r, func(d device.Device) any { return d.Identity("") })}, []int{8, 8, 32})

	r = tree("kfd-vega10-1gpu")
	standin.Expect(t, r, func(d device.Device) any { return []any{d.Name, standin.Total(d), d.PCIAddress} }, "[AMD GPU (1002:6860) 16368 0000:19:00.0]")

	m := standin.NewHost(t)
	m.File(kfdNodes+"/0/properties", c.Text("kfd-cpu-node-properties"))
	m.File(kfdNodes+"/1/properties", c.Text("kfd-gpu-node-properties"))
	m.File("/dev/dri/renderD128", "")
	standin.Expect(t, m.Probe(), func(d device.Device) any { return []any{d.Name, d.PCIAddress} }, "[AMD gfx90a (1002:740f) 0000:63:00.0]")
}
