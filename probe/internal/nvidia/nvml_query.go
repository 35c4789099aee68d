//go:build linux && cgo

package nvidia

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// nvmlQuery gathers the outcome of the calls about one GPU.
type nvmlQuery struct {
	*nvmlSession
	lost string // why the GPU is beyond reach
	err  error  // of a call without which the list of devices could be wrong
	// reboot is whether the driver asks for one, and unknown counts the calls that failed for no stated cause.
	reboot  bool
	unknown int
}

// ok reports whether a call worked. Most are unsupported somewhere, which is no fault.
func (q *nvmlQuery) ok(ret nvml.Return) bool {
	switch ret {
	case nvml.ERROR_GPU_IS_LOST:
		q.lost = gpuLost
	case nvml.ERROR_RESET_REQUIRED:
		q.lost = cmp.Or(q.lost, gpuNeedsReset)
	case nvml.ERROR_UNKNOWN:
		q.unknown++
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
	untold := ret == nvml.ERROR_NOT_SUPPORTED || ret == nvml.ERROR_FUNCTION_NOT_FOUND || ret == nvml.ERROR_NO_PERMISSION
	if untold || r.Health == device.Failed && ret != nvml.SUCCESS || !q.require("tell whether MIG is on", ret) || mode != nvml.DEVICE_MIG_ENABLE {
		return []driver.Reading{r}
	}
	if slices := q.slices(h, r); len(slices) > 0 {
		return slices
	}
	r.Unsliced = true
	return []driver.Reading{r}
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
	// Only a GPU whose memory is a NUMA node, as on Grace, has such a number.
	if node, ok := ask(q, "nvmlDeviceGetNumaNodeId", h.GetNumaNodeId); ok {
		r.HostMemory = node > 0 && node < maxCPUs
	}
}

// measure reads the use that is being made of a GPU or a slice.
func (q *nvmlQuery) measure(h nvml.Device, r *driver.Reading) {
	unknownBefore := q.unknown
	// The first version counts the driver's own reserve as used.
	if m, ok := ask(q, "nvmlDeviceGetMemoryInfo_v2", h.GetMemoryInfo_v2); ok {
		r.MemoryTotalMiB, r.MemoryUsedMiB = int64(m.Total>>20), new(int64(m.Used>>20))
	} else if m, ok := ask(q, "nvmlDeviceGetMemoryInfo", h.GetMemoryInfo); ok {
		r.MemoryTotalMiB, r.MemoryUsedMiB = int64(m.Total>>20), new(int64(m.Used>>20))
	}
	if u, ok := ask(q, "nvmlDeviceGetUtilizationRates", h.GetUtilizationRates); ok {
		r.LoadPercent = new(int(u.Gpu))
	}
	if q.unknown > unknownBefore && r.MemoryUsedMiB == nil && r.LoadPercent == nil {
		r.Suspend(gpuAnswersErrors)
	}
	held := q.listProcesses(h, r)
	switch mode, ok := ask(q, "nvmlDeviceGetComputeMode", h.GetComputeMode); {
	case !ok || mode == nvml.COMPUTEMODE_DEFAULT:
	case mode == nvml.COMPUTEMODE_PROHIBITED:
		r.Suspend(computeBarred)
	case held:
		r.Occupy(driver.HeldExclusive)
	}
}

// listProcesses reports whether any but an MPS server is on the device.
func (q *nvmlQuery) listProcesses(h nvml.Device, r *driver.Reading) (held bool) {
	processes, listed := ask(q, "nvmlDeviceGetComputeRunningProcesses", h.GetComputeRunningProcesses)
	for _, p := range processes {
		pid := int(p.Pid)
		name, _ := ask(q, "nvmlSystemGetProcessName", func() (string, nvml.Return) { return q.lib.SystemGetProcessName(pid) })
		r.PIDs, held = append(r.PIDs, pid), held || !isMPSServer(new(driver.Host), pid, name)
	}
	if r.Idle = listed && !held; r.Idle && len(processes) > 0 {
		clients, listed := ask(q, "nvmlDeviceGetMPSComputeRunningProcesses", h.GetMPSComputeRunningProcesses)
		r.Idle = listed && len(clients) == 0
	}
	return held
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
