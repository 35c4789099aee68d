//go:build linux && cgo

package nvidia

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// examine asks what the driver thinks of a GPU. A question that gets no answer,
// as many do in a container or a virtual machine, counts for nothing.
func (q *nvmlQuery) examine(h nvml.Device, r *driver.Reading) {
	q.examineMemory(h, r)
	q.examineRecovery(h, r)
	q.examineFabric(h, r)
	q.examineSpeed(h, r)
	q.examineLinks(h, r)
}

func (q *nvmlQuery) examineMemory(h nvml.Device, r *driver.Reading) {
	n, ok := ask(q, "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) {
		return h.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	})
	r.BadECC = ok && n > 0
	if !q.has("nvmlDeviceGetRemappedRows") {
		return
	}
	switch _, _, pending, failed, ret := h.GetRemappedRows(); {
	case !q.ok(ret):
	case failed:
		r.Fail(driver.RemapFailed)
	case pending:
		r.Warn(remapPending)
	}
}

// examineRecovery reads the driver's own verdict, which also covers Xids from before this process.
func (q *nvmlQuery) examineRecovery(h nvml.Device, r *driver.Reading) {
	switch nvml.DeviceGpuRecoveryAction(q.sum(h, nvml.FieldValue{FieldId: nvml.FI_DEV_GET_GPU_RECOVERY_ACTION})) {
	case nvml.GPU_RECOVERY_ACTION_NONE:
	case nvml.GPU_RECOVERY_ACTION_NODE_REBOOT, nvml.GPU_RECOVERY_ACTION_SYSTEM_REBOOT:
		q.reboot = true
	case nvml.GPU_RECOVERY_ACTION_DRAIN_P2P:
		r.Suspend(gpuNeedsDrain)
	case nvml.GPU_RECOVERY_ACTION_RECOVER_IMEX_DOMAIN:
		r.Suspend("the driver asks for its IMEX domain to be recovered")
	default:
		r.Suspend(gpuNeedsReset)
	}
}

// fabric asks in the newest way that the driver knows. With none, the state is "not supported".
func (q *nvmlQuery) fabric(h nvml.Device) nvml.GpuFabricInfo_v3 {
	if f, ok := ask(q, "nvmlDeviceGetGpuFabricInfoV", h.GetGpuFabricInfoV().V3); ok {
		return f
	}
	if f, ok := ask(q, "nvmlDeviceGetGpuFabricInfoV", h.GetGpuFabricInfoV().V2); ok {
		return nvml.GpuFabricInfo_v3{ClusterUuid: f.ClusterUuid, Status: f.Status, CliqueId: f.CliqueId, State: f.State, HealthMask: f.HealthMask}
	}
	if f, ok := ask(q, "nvmlDeviceGetGpuFabricInfo", h.GetGpuFabricInfo); ok {
		return nvml.GpuFabricInfo_v3{ClusterUuid: f.ClusterUuid, Status: f.Status, CliqueId: f.CliqueId, State: f.State}
	}
	return nvml.GpuFabricInfo_v3{}
}

func (q *nvmlQuery) examineFabric(h nvml.Device, r *driver.Reading) {
	f := q.fabric(h)
	if f.State == nvml.GPU_FABRIC_STATE_NOT_STARTED || f.State == nvml.GPU_FABRIC_STATE_IN_PROGRESS {
		r.Suspend(fabricNotStarted)
	}
	status := nvml.Return(f.Status) // which means nothing before the state is "completed"
	if f.State != nvml.GPU_FABRIC_STATE_COMPLETED || status == nvml.ERROR_NOT_SUPPORTED || status == nvml.ERROR_NO_PERMISSION {
		return
	}
	id := f.ClusterUuid
	r.NVLinkDomain = nvlinkDomain(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), strconv.FormatUint(uint64(f.CliqueId), 10))

	// Each of these is two bits of the mask, with 1 for true.
	is := func(shift int) bool { return f.HealthMask>>shift&3 == 1 }
	configuration := f.HealthMask >> nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION & nvml.GPU_FABRIC_HEALTH_MASK_WIDTH_INCORRECT_CONFIGURATION
	switch {
	case status != nvml.SUCCESS, f.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY,
		is(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY), configuration > nvml.GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE:
		r.Suspend(fabricUnhealthy)
	case f.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY,
		is(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW), is(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY):
		r.Warn(fabricDegraded)
	}
}

func (q *nvmlQuery) examineSpeed(h nvml.Device, r *driver.Reading) {
	// A power cap and the other reasons of software are part of normal work.
	const hardware = nvml.ClocksThrottleReasonHwSlowdown | nvml.ClocksThrottleReasonHwThermalSlowdown | nvml.ClocksThrottleReasonHwPowerBrakeSlowdown
	reasons, ok := ask(q, "nvmlDeviceGetCurrentClocksEventReasons", h.GetCurrentClocksEventReasons)
	if !ok {
		reasons, ok = ask(q, "nvmlDeviceGetCurrentClocksThrottleReasons", h.GetCurrentClocksThrottleReasons)
	}
	if ok && reasons&hardware != 0 {
		r.Warn(slowedDown)
	}
	current, hasCurrent := ask(q, "nvmlDeviceGetCurrPcieLinkWidth", h.GetCurrPcieLinkWidth)
	if most, hasMost := ask(q, "nvmlDeviceGetMaxPcieLinkWidth", h.GetMaxPcieLinkWidth); hasCurrent && hasMost {
		judgeLinkWidth(r, current, most)
	}
}

// linkErrors follows the sum of a GPU's NVLink error counters.
type linkErrors struct {
	count uint64
	rose  time.Time
}

// examineLinks warns for a while after the counters have risen. A count that stands still is history.
func (q *nvmlQuery) examineLinks(h nvml.Device, r *driver.Reading) {
	const maxLinks, memory = 64, 10 * time.Minute
	// Older GPUs have totals, and newer ones counters for each link.
	fields := []nvml.FieldValue{
		{FieldId: nvml.FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL}, {FieldId: nvml.FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL},
		{FieldId: nvml.FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL}, {FieldId: nvml.FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL},
	}
	for link := range uint32(min(q.sum(h, nvml.FieldValue{FieldId: nvml.FI_DEV_NVLINK_LINK_COUNT}), maxLinks)) {
		for _, id := range []uint32{
			nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY, nvml.FI_DEV_NVLINK_ERROR_DL_CRC, nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS,
		} {
			fields = append(fields, nvml.FieldValue{FieldId: id, ScopeId: link})
		}
	}
	count, seen := q.sum(h, fields...), q.links[r.UUID]
	if seen == nil {
		q.links[r.UUID] = &linkErrors{count: count}
		return
	}
	if count > seen.count {
		seen.count, seen.rose = count, time.Now()
	}
	if time.Since(seen.rose) < memory {
		r.Warn("its NVLink errors are rising")
	}
}

// sum adds up those of some fields that the GPU has.
func (q *nvmlQuery) sum(h nvml.Device, fields ...nvml.FieldValue) (total uint64) {
	if !q.has("nvmlDeviceGetFieldValues") || !q.ok(h.GetFieldValues(fields)) {
		return 0
	}
	for _, f := range fields {
		switch kind := nvml.ValueType(f.ValueType); {
		case !q.ok(nvml.Return(f.NvmlReturn)):
		case kind == nvml.VALUE_TYPE_UNSIGNED_INT || kind == nvml.VALUE_TYPE_SIGNED_INT:
			total += uint64(binary.NativeEndian.Uint32(f.Value[:]))
		default:
			total += binary.NativeEndian.Uint64(f.Value[:])
		}
	}
	return total
}
