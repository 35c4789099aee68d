//go:build linux && cgo

package nvidia

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// nvmlQuery gathers the outcome of the calls about one GPU.
type nvmlQuery struct {
	*nvmlSession
	lost string // why the GPU is beyond reach
	err  error  // of a call without which the list of devices could be wrong
}

// ok reports whether a call worked. Most are unsupported somewhere, which is no fault.
func (q *nvmlQuery) ok(ret nvml.Return) bool {
	switch ret {
	case nvml.ERROR_GPU_IS_LOST:
		q.lost = gpuLost
	case nvml.ERROR_RESET_REQUIRED:
		q.lost = cmp.Or(q.lost, gpuNeedsReset)
	}
	return ret == nvml.SUCCESS
}

// require is ok for a call that has to work.
func (q *nvmlQuery) require(action string, ret nvml.Return) bool {
	if q.ok(ret) {
		return true
	}
	if q.err == nil {
		q.err = q.errorOf(action, ret)
	}
	return false
}

// ask makes a call if the driver has it, and reports whether it worked.
func ask[T any](q *nvmlQuery, symbol string, call func() (T, nvml.Return)) (value T, ok bool) {
	if !q.has(symbol) {
		return value, false
	}
	value, ret := call()
	return value, q.ok(ret)
}

func (q *nvmlQuery) gpu(h nvml.Device, index int) []driver.Reading {
	uuid, ret := h.GetUUID()
	if !q.require("identify a GPU", ret) {
		return nil
	}
	var r driver.Reading
	r.Index, r.UUID, r.Name = index, uuid, "NVIDIA GPU"
	q.describe(h, &r)
	q.measure(h, &r)
	q.examine(h, &r)
	if !q.has("nvmlDeviceGetMigMode") {
		return []driver.Reading{r}
	}
	mode, _, ret := h.GetMigMode()
	if ret == nvml.ERROR_NOT_SUPPORTED || ret == nvml.ERROR_FUNCTION_NOT_FOUND || !q.require("tell whether MIG is on", ret) || mode != nvml.DEVICE_MIG_ENABLE {
		return []driver.Reading{r}
	}
	return q.slices(h, r)
}

// describe reads what does not change.
func (q *nvmlQuery) describe(h nvml.Device, r *driver.Reading) {
	if name, ok := ask(q, "nvmlDeviceGetName", h.GetName); ok {
		r.Name = name
	}
	if pci, ok := ask(q, "nvmlDeviceGetPciInfo", h.GetPciInfo); ok {
		var id []byte
		for _, c := range pci.BusId {
			id = append(id, byte(c))
		}
		r.PCIAddress = cmp.Or(driver.PCIAddress(string(id)), fmt.Sprintf("%04x:%02x:%02x.0", pci.Domain, pci.Bus, pci.Device))
	}
	if q.has("nvmlDeviceGetCudaComputeCapability") {
		if major, minor, ret := h.GetCudaComputeCapability(); q.ok(ret) {
			setCapability(r, major, minor)
		}
	}
	const maxCPUs = 1024
	if set, ok := ask(q, "nvmlDeviceGetCpuAffinity", func() ([]uint, nvml.Return) { return h.GetCpuAffinity(maxCPUs) }); ok {
		r.CPUs = cpuList(set)
	}
	domain := func(state uint8, id [16]uint8, clique uint32) {
		if state == nvml.GPU_FABRIC_STATE_COMPLETED {
			uuid := fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
			r.NVLinkDomain = nvlinkDomain(uuid, strconv.FormatUint(uint64(clique), 10))
		}
	}
	if f, ok := ask(q, "nvmlDeviceGetGpuFabricInfoV", h.GetGpuFabricInfoV().V2); ok {
		domain(f.State, f.ClusterUuid, f.CliqueId)
	} else if f, ok := ask(q, "nvmlDeviceGetGpuFabricInfo", h.GetGpuFabricInfo); ok {
		domain(f.State, f.ClusterUuid, f.CliqueId)
	}
}

// measure reads the use that is being made of a GPU or a slice.
func (q *nvmlQuery) measure(h nvml.Device, r *driver.Reading) {
	// The first version counts the driver's own reserve as used.
	if m, ok := ask(q, "nvmlDeviceGetMemoryInfo_v2", h.GetMemoryInfo_v2); ok {
		r.MemoryTotalMiB, r.MemoryUsedMiB = int64(m.Total>>20), new(int64(m.Used>>20))
	} else if m, ok := ask(q, "nvmlDeviceGetMemoryInfo", h.GetMemoryInfo); ok {
		r.MemoryTotalMiB, r.MemoryUsedMiB = int64(m.Total>>20), new(int64(m.Used>>20))
	}
	if u, ok := ask(q, "nvmlDeviceGetUtilizationRates", h.GetUtilizationRates); ok {
		r.LoadPercent = new(int(u.Gpu))
	}
	if processes, ok := ask(q, "nvmlDeviceGetComputeRunningProcesses", h.GetComputeRunningProcesses); ok {
		for _, p := range processes {
			r.PIDs = append(r.PIDs, int(p.Pid))
		}
	}
	switch mode, ok := ask(q, "nvmlDeviceGetComputeMode", h.GetComputeMode); {
	case !ok || mode == nvml.COMPUTEMODE_DEFAULT:
	case mode == nvml.COMPUTEMODE_PROHIBITED:
		r.Occupy(computeBarred)
	case len(r.PIDs) > 0:
		r.Occupy(driver.HeldExclusive)
	}
}

// examine looks for faults that the driver keeps count of.
func (q *nvmlQuery) examine(h nvml.Device, r *driver.Reading) {
	uncorrected := func() (uint64, nvml.Return) {
		return h.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	}
	if n, ok := ask(q, "nvmlDeviceGetTotalEccErrors", uncorrected); ok && n > 0 {
		r.Fail(driver.UncorrectedECC)
	}
	if q.has("nvmlDeviceGetRemappedRows") {
		if _, _, _, failed, ret := h.GetRemappedRows(); q.ok(ret) && failed {
			r.Fail(driver.RemapFailed)
		}
	}
}

func (q *nvmlQuery) slices(h nvml.Device, gpu driver.Reading) []driver.Reading {
	if !q.has("nvmlDeviceGetMaxMigDeviceCount") || !q.has("nvmlDeviceGetMigDeviceHandleByIndex") {
		q.require("list MIG devices", nvml.ERROR_FUNCTION_NOT_FOUND)
		return nil
	}
	count, ret := h.GetMaxMigDeviceCount()
	if !q.require("count MIG devices", ret) {
		return nil
	}
	var all []driver.Reading
	for i := range count {
		mig, ret := h.GetMigDeviceHandleByIndex(i)
		if ret == nvml.ERROR_NOT_FOUND || ret == nvml.ERROR_NO_PERMISSION || !q.require("open a MIG device", ret) {
			continue
		}
		uuid, ret := mig.GetUUID()
		if !q.require("identify a MIG device", ret) {
			continue
		}
		slice := sliceOf(gpu, uuid, gpu.Name+" MIG")
		if name, ok := ask(q, "nvmlDeviceGetName", mig.GetName); ok {
			slice.Name = name
		}
		gi, hasGI := ask(q, "nvmlDeviceGetGpuInstanceId", mig.GetGpuInstanceId)
		ci, hasCI := ask(q, "nvmlDeviceGetComputeInstanceId", mig.GetComputeInstanceId)
		if hasGI && hasCI {
			slice.Parent.Instance = fmt.Sprintf("%d/%d", gi, ci)
		}
		q.measure(mig, &slice)
		all = append(all, slice)
	}
	return all
}

// cpuList spells a bit set as Linux does: "0-23,48-71".
func cpuList(set []uint) string {
	size := len(set) * strconv.IntSize
	in := func(cpu int) bool { return cpu < size && set[cpu/strconv.IntSize]>>(cpu%strconv.IntSize)&1 == 1 }
	var ranges []string
	for cpu := 0; cpu < size; cpu++ {
		if !in(cpu) {
			continue
		}
		first := cpu
		for in(cpu + 1) {
			cpu++
		}
		if first == cpu {
			ranges = append(ranges, strconv.Itoa(cpu))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, cpu))
		}
	}
	return strings.Join(ranges, ",")
}
