// Package amd reads AMD's GPUs, and applies ROCm's masks.
package amd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// Vendor is what package probe needs to know.
var Vendor = &driver.Vendor{
	ID:      device.AMD,
	Kind:    device.GPU,
	PCI:     driver.PCIClass{Vendor: "0x1002"},
	Visible: rocmVisible,
	Open:    func(h *driver.Host) driver.Source { return source{h} },
}

const kfdNodes = "/sys/class/kfd/kfd/topology/nodes"

// source reads the topology that the kernel's KFD driver publishes, as ROCm does.
type source struct{ *driver.Host }

// kfdNode is a GPU, or one partition of a GPU.
type kfdNode struct {
	dir   string
	props map[string]uint64
}

func (s source) Read(context.Context) ([]driver.Reading, error) {
	nodes, err := s.gpuNodes()
	if err != nil {
		return nil, err
	}
	all := make([]driver.Reading, len(nodes))
	for i, n := range nodes {
		r := &all[i]
		address, partition := n.location()
		r.Index, r.PCIAddress, r.Name = i, address, s.name(n)
		if id := n.props["unique_id"]; id != 0 {
			r.UUID = fmt.Sprintf("GPU-%016x", id)
		}
		s.addBanks(n, r)
		partitioned := slices.ContainsFunc(nodes, func(other kfdNode) bool {
			otherAddress, otherPartition := other.location()
			return otherAddress == address && otherPartition != 0
		})
		if partitioned {
			r.Partition = strconv.Itoa(partition)
		} else {
			s.addUse(n, r) // figures for the whole GPU would misjudge a partition
		}
		r.BadECC = parseProperties(s.Text(driver.PCIDevices, address, "ras/umc_err_count"))["ue:"] > 0
		r.Integrated = n.integrated()
	}
	return all, nil
}

// gpuNodes lists the GPUs in ROCm's order. One that is withheld from this
// container takes no place in it.
func (s source) gpuNodes() ([]kfdNode, error) {
	if !s.Exists(kfdNodes) {
		return nil, driver.Absent("there is no /sys/class/kfd")
	}
	ids := driver.Numbered(s.List(kfdNodes), "")
	if len(ids) == 0 {
		return nil, fmt.Errorf("%s is empty or unreadable", kfdNodes)
	}
	var nodes []kfdNode
	var denied string
	for _, id := range ids {
		dir := kfdNodes + "/" + strconv.Itoa(id)
		text, err := os.ReadFile(s.Path(dir, "properties"))
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		n := kfdNode{dir, parseProperties(string(text))}
		simds, ok := n.props["simd_count"]
		if !ok {
			return nil, fmt.Errorf("%s/properties holds something unknown: it has no simd_count", dir)
		}
		if simds == 0 {
			continue
		}
		if file, err := s.barrier(n); err == nil {
			nodes = append(nodes, n)
		} else if errors.Is(err, syscall.EACCES) && !n.integrated() { // a cgroup says EPERM
			denied = file
		}
	}
	if len(nodes) == 0 && denied != "" {
		return nil, fmt.Errorf("cannot open %s: permission denied; add this user to its group, usually render or video", denied)
	}
	return nodes, nil
}

// barrier returns a file that ROCm needs for a GPU and this process cannot open, and why.
func (s source) barrier(n kfdNode) (string, error) {
	if err := driver.Access(s.Path("/dev/kfd")); errors.Is(err, syscall.EACCES) {
		return "/dev/kfd", err
	}
	if !s.Exists("/dev/dri") {
		return "", nil
	}
	render := "/dev/dri/" + n.render()
	return render, driver.Access(s.Path(render))
}

// displayGPUs are the architectures of the GPUs inside Ryzen processors. Those
// that are sold for computing, the MI300A and Strix Halo's gfx1151, are not among them.
var displayGPUs = []uint64{80001, 90002, 90009, 90012, 100303, 100305, 100306, 100307, 110003, 110500, 110502, 110503}

func (n kfdNode) integrated() bool {
	return slices.Contains(displayGPUs, n.props["gfx_target_version"])
}

// parseProperties reads lines of a name and a number.
func parseProperties(text string) map[string]uint64 {
	props := map[string]uint64{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if n, err := strconv.ParseUint(value, 10, 64); err == nil {
			props[name] = n
		}
	}
	return props
}

func (n kfdNode) render() string { return fmt.Sprintf("renderD%d", n.props["drm_render_minor"]) }

// location returns the PCI address and the partition. The GPUs that can be
// partitioned, gfx94x and gfx95x, put the partition where the function belongs.
func (n kfdNode) location() (address string, partition int) {
	id, gfx := n.props["location_id"], n.props["gfx_target_version"]
	function := id & 7
	if gfx >= 90400 && gfx < 100000 {
		function, partition = 0, int(function)
	}
	return fmt.Sprintf("%04x:%02x:%02x.%d", n.props["domain"], id>>8&0xff, id>>3&0x1f, function), partition
}

// name falls back on the architecture: a node's own name is often "ip discovery".
func (s source) name(n kfdNode) string {
	address, _ := n.location()
	if product := s.Text(driver.PCIDevices, address, "product_name"); product != "" {
		return product
	}
	architecture := "GPU"
	if gfx := n.props["gfx_target_version"]; gfx != 0 {
		architecture = fmt.Sprintf("gfx%d%x%x", gfx/10000, gfx/100%100, gfx%100)
	}
	return fmt.Sprintf("AMD %s (%04x:%04x)", architecture, n.props["vendor_id"], n.props["device_id"])
}

// addBanks sums the banks of video memory, whether the host can map them or not.
func (s source) addBanks(n kfdNode, r *driver.Reading) {
	const publicVRAM, privateVRAM = 1, 2
	var total, used uint64
	for _, bank := range s.List(n.dir, "mem_banks") {
		props := parseProperties(s.Text(n.dir, "mem_banks", bank, "properties"))
		if heap := props["heap_type"]; heap != publicVRAM && heap != privateVRAM {
			continue
		}
		total += props["size_in_bytes"]
		if bytes, err := strconv.ParseUint(s.Text(n.dir, "mem_banks", bank, "used_memory"), 10, 64); err == nil {
			used += bytes
			r.MemoryUsedMiB = new(int64(used >> 20))
		}
	}
	r.MemoryTotalMiB = int64(total >> 20)
}

func (s source) addUse(n kfdNode, r *driver.Reading) {
	dir := "/sys/class/drm/" + n.render() + "/device"
	r.LoadPercent = driver.Figure[int](s.Text(dir, "gpu_busy_percent"))
	if bytes, err := strconv.ParseUint(s.Text(dir, "mem_info_vram_used"), 10, 64); err == nil {
		r.MemoryUsedMiB = new(int64(bytes >> 20))
	}
}

// rocmVisible applies two layers: ROCR's mask, and then HIP's (else CUDA's),
// which counts what the first has left.
func rocmVisible(all []driver.Reading, env driver.LookupEnv) ([]driver.Reading, error) {
	layer := func(devices []driver.Reading, repeat driver.OnRepeat, variables ...string) ([]driver.Reading, error) {
		m, ok := driver.FindMask(env, variables...)
		if !ok {
			return devices, nil
		}
		return m.Apply(func(entry string) []driver.Reading {
			if i, ok := driver.Number(entry); ok && i < len(devices) {
				return devices[i : i+1]
			}
			named := driver.Filter(devices, func(r driver.Reading) bool {
				return len(entry) > len("GPU-") && strings.HasPrefix(strings.ToUpper(r.UUID), strings.ToUpper(entry))
			})
			if len(named) > 1 {
				return nil
			}
			return named
		}, repeat)
	}
	variables := device.MaskVariables(device.AMD)
	left, rocrErr := layer(all, driver.EndAtRepeat, variables[0])
	visible, hipErr := layer(left, driver.SkipRepeat, variables[1:]...)
	if rocrErr != nil {
		return visible, rocrErr
	}
	return visible, hipErr
}
