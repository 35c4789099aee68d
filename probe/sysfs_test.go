//go:build linux

package probe_test

import (
	"fmt"
	"path"
	"testing"

	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
	"github.com/rankcoord/rankcoord/probe/standin"
)

func TestHardwareWithNoDriver(t *testing.T) {
	m := standin.NewHost(t)
	for address, id := range map[string][2]string{"0000:01:00.0": {"0xcabc", "0x048000"}, "0000:02:00.0": {"0x19e5", "0x030000"}} {
		m.File(driver.PCIDevices+"/"+address+"/vendor", id[0])
		m.File(driver.PCIDevices+"/"+address+"/class", id[1])
	}
	standin.ExpectNote(t, m.Probe(), "cnmon is not on PATH, although the PCI bus has such a device", "npu-smi is not on PATH;")
}

func TestNearestCoresAndPorts(t *testing.T) {
	m := standin.NewHost(t)
	plug := func(at string, numa int) string {
		dir := "/sys/devices/" + at
		m.File(dir+"/numa_node", fmt.Sprintln(numa))
		m.File(dir+"/local_cpulist", fmt.Sprintf("%d-%d\n", numa*8, numa*8+7))
		m.Link(driver.PCIDevices+"/"+path.Base(at), dir)
		return dir
	}
	nic := func(name, state, dir string) {
		m.Link("/sys/class/net/eth"+name+"/device", dir)
		m.File("/sys/class/net/eth"+name+"/operstate", state)
		m.Link("/sys/class/infiniband/ib"+name+"/device", dir)
		m.File("/sys/class/infiniband/ib"+name+"/ports/1/state", map[string]string{"up": "4: ACTIVE", "down": "1: DOWN"}[state])
	}
	plug("pci0000:a0/0000:a0:01.0/0000:a1:00.0", 0)
	plug("pci0000:a0/0000:a0:01.0/0000:a2:00.0", 0)
	plug("pci0000:b0/0000:b0:01.0/0000:a3:00.0", 1)
	nic("SameRoot", "up", plug("pci0000:a0/0000:a0:02.0/0000:10:00.0", 0))
	nic("Switch1", "up", plug("pci0000:a0/0000:a0:01.0/0000:11:00.0", 0))
	nic("Switch2", "up", plug("pci0000:a0/0000:a0:01.0/0000:12:00.0", 0))
	nic("Down", "down", plug("pci0000:b0/0000:b0:01.0/0000:13:00.0", 1))
	nic("SameNode", "up", plug("pci0000:c0/0000:14:00.0", 1))
	m.File("/sys/class/net/lo/operstate", "unknown")
	m.Tool("xpu-smi", standin.Outputs{"-m": xpuMachine})

	standin.Expect(t, m.Probe(), func(d device.Device) any { return []any{standin.Known(d.NUMANode), d.CPUs, d.Interface, d.RDMA} },
		"[0 0-7 ethSwitch1 ibSwitch1] [0 0-7 ethSwitch2 ibSwitch2] [1 8-15 ethSameNode ibSameNode]")
}

func TestCoresObeyTheQuota(t *testing.T) {
	type files = map[string]string
	for _, tc := range []struct {
		name, cgroup string
		files        files
		want         int
	}{
		{"no limit", "0::/a\n", files{"a/cpu.max": "max 100000"}, 64},
		{"rounded down", "0::/a\n", files{"a/cpu.max": "250000 100000"}, 2},
		{"under one core", "0::/\n", files{"cpu.max": "20000 100000"}, 1},
		{"above the affinity", "0::/\n", files{"cpu.max": "9900000 100000"}, 64},
		{"on a parent", "0::/a/b\n", files{"a/cpu.max": "400000 100000", "a/b/cpu.max": "800000 100000"}, 4},
		{"version 1, in a container", "3:cpu,cpuacct:/docker/x\n0::/\n", files{"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "50000"}, 3},
		{"version 1, no limit", "3:cpu:/\n", files{"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "50000"}, 64},
	} {
		m := standin.NewHost(t)
		m.File("/proc/self/cgroup", tc.cgroup)
		for name, content := range tc.files {
			m.File("/sys/fs/cgroup/"+name, content+"\n")
		}
		if got := probe.WithinQuota(m.Host, 64); got != tc.want {
			t.Errorf("%s: %d cores; want %d", tc.name, got, tc.want)
		}
		if tc.want == 1 {
			standin.Equal(t, m.Probe().Threads, 1)
		}
	}
}
