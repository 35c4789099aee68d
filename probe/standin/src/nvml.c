// A stand-in for libnvidia-ml.so.1. Beside those of settings.h, it obeys:
//   gpus N           so many GPUs, up to 16, each of 81,920 MiB
//   nodriver         NVML does not start
//   clique N         the GPUs are in this clique of an NVLink fabric
//   G used MIB       memory in use on GPU G
//   G load PERCENT
//   G pid N          a process is on it
//   G mps            that process is an MPS server
//   G prohibited     its compute mode is Prohibited
//   G exclusive      it is in exclusive mode
//   G mig N          MIG is on, with so many slices, up to 7
//   G unsupported    it tells nothing but its identity
//   G forbidden      the same, for want of permission
//   G erratic        the same, with unknown errors
//   G unopenable     opening it gives an unknown error
//   G denied         the cgroup withholds it
//   G lost           it has fallen off the bus
//   G ecc N          uncorrected ECC errors
//   G remap          a row remap has failed
//   G pending        a row remap is pending
//   G recovery N     the driver's recovery action
//   G fabric N       the state of its fabric, plus 1; by default, completed
//   G status N       the fabric's status
//   G health N       the fabric's health mask
//   G clocks N       the reasons for which its clocks are lowered
//   G width N        PCIe lanes in use, of 16
//   G replays N      NVLink errors on the second of its two links
//   G numa N         its memory is this NUMA node
//   G xid N          it raises this Xid, once for each new N
//   G instance N     that Xid is confined to this GPU instance; slice S has S+1

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "settings.h"

enum { MAX_GPUS = 16, MAX_SLICES = 7, MIB = 1 << 20, RESERVED_MIB = 500 };

// A handle points to one of these. Instance 0 is the whole GPU.
static struct device {
  int gpu, instance;
  unsigned long long events;
  long long last_xid;
} devices[MAX_GPUS][1 + MAX_SLICES];

#define DEVICE(h) ((struct device *)(h).handle)
#define GET(h, name) setting(DEVICE(h)->gpu, name)
#define PRESENT(h) \
  if (GET(h, "lost")) return NVML_ERROR_GPU_IS_LOST
#define SUPPORTED(h) \
  PRESENT(h);        \
  if (GET(h, "forbidden")) return NVML_ERROR_NO_PERMISSION; \
  if (GET(h, "erratic")) return NVML_ERROR_UNKNOWN; \
  if (GET(h, "unsupported")) return NVML_ERROR_NOT_SUPPORTED

static nvmlDevice_t handle_of(int gpu, int instance) {
  devices[gpu][instance].gpu = gpu;
  devices[gpu][instance].instance = instance;
  return (nvmlDevice_t){(void *)&devices[gpu][instance]};
}

nvmlReturn_t nvmlInit_v2(void) {
  note_pid();
  return setting(MACHINE, "nodriver") ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result) {
  return result == NVML_ERROR_DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int *count) {
  misbehave();
  *count = setting(MACHINE, "gpus");
  return *count <= MAX_GPUS ? NVML_SUCCESS : NVML_ERROR_UNKNOWN;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t *h) {
  *h = handle_of(index, 0);
  PRESENT(*h);
  if (GET(*h, "unopenable")) return NVML_ERROR_UNKNOWN;
  return GET(*h, "denied") ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t h, char *uuid, unsigned int length) {
  PRESENT(h);
  snprintf(uuid, length, "%s-%08x-0000-0000-%04x-%012llx", DEVICE(h)->instance ? "MIG" : "GPU", DEVICE(h)->gpu,
           DEVICE(h)->instance, setting(MACHINE, "serial"));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t h, char *name, unsigned int length) {
  PRESENT(h);
  snprintf(name, length, "Stand-in GPU%s", DEVICE(h)->instance ? " MIG 1g.10gb" : "");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t h, nvmlPciInfo_t *pci) {
  PRESENT(h);
  *pci = (nvmlPciInfo_t){.domain = 0xfe, .bus = 0xa0 + DEVICE(h)->gpu};
  snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, NVML_DEVICE_PCI_BUS_ID_FMT_ARGS(pci));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t h, int *major, int *minor) {
  SUPPORTED(h);
  *major = 9, *minor = 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t h, unsigned int words, unsigned long *set) {
  SUPPORTED(h);
  memset(set, 0, words * sizeof *set);
  set[0] = 0xfUL | 1UL << 8 | 1UL << 63, set[1] = 1;
  return NVML_SUCCESS;
}

static unsigned long long total_memory(nvmlDevice_t h) { return (DEVICE(h)->instance ? 10240ULL : 81920ULL) * MIB; }

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t h, nvmlMemory_t *memory) {
  SUPPORTED(h);
  *memory = (nvmlMemory_t){.total = total_memory(h), .used = (GET(h, "used") + RESERVED_MIB) * MIB};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t h, nvmlMemory_v2_t *memory) {
  SUPPORTED(h);
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  memory->total = total_memory(h), memory->reserved = RESERVED_MIB * MIB, memory->used = GET(h, "used") * MIB;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t h, nvmlUtilization_t *utilization) {
  SUPPORTED(h);
  *utilization = (nvmlUtilization_t){.gpu = GET(h, "load")};
  return GET(h, "mig") ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t h, nvmlComputeMode_t *mode) {
  SUPPORTED(h);
  *mode = GET(h, "exclusive") ? NVML_COMPUTEMODE_EXCLUSIVE_PROCESS : NVML_COMPUTEMODE_DEFAULT;
  if (GET(h, "prohibited")) *mode = NVML_COMPUTEMODE_PROHIBITED;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t h, unsigned int *count, nvmlProcessInfo_t *infos) {
  SUPPORTED(h);
  infos[0] = (nvmlProcessInfo_t){.pid = GET(h, "pid")};
  *count = infos[0].pid != 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t h, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter,
                                         unsigned long long *count) {
  SUPPORTED(h);
  // Corrected errors, and those from before this boot, are no fault: there are always some.
  *count = type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && counter == NVML_VOLATILE_ECC ? GET(h, "ecc") : 5;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t h, unsigned int *corrected, unsigned int *uncorrected,
                                       unsigned int *pending, unsigned int *failed) {
  SUPPORTED(h);
  *corrected = *uncorrected = 1, *pending = GET(h, "pending"), *failed = GET(h, "remap");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t h, nvmlGpuFabricInfo_t *info) {
  SUPPORTED(h);
  *info = (nvmlGpuFabricInfo_t){.cliqueId = setting(MACHINE, "clique"), .state = NVML_GPU_FABRIC_STATE_COMPLETED};
  if (info->cliqueId) memset(info->clusterUuid, 0xab, sizeof info->clusterUuid);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t h, nvmlGpuFabricInfoV_t *versioned) {
  SUPPORTED(h);
  nvmlGpuFabricInfo_v2_t *info = (nvmlGpuFabricInfo_v2_t *)versioned;
  if (info->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  info->cliqueId = setting(MACHINE, "clique"), info->state = NVML_GPU_FABRIC_STATE_COMPLETED;
  if (GET(h, "fabric")) info->state = GET(h, "fabric") - 1;
  info->status = GET(h, "status"), info->healthMask = GET(h, "health");
  memset(info->clusterUuid, info->cliqueId ? 0xab : 0, sizeof info->clusterUuid);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetProcessName(unsigned int pid, char *name, unsigned int length) {
  snprintf(name, length, "python");
  for (int gpu = 0; gpu < MAX_GPUS; gpu++)
    if (setting(gpu, "pid") == pid && setting(gpu, "mps")) snprintf(name, length, "/usr/bin/nvidia-cuda-mps-server");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t h, int count, nvmlFieldValue_t *fields) {
  SUPPORTED(h);
  for (nvmlFieldValue_t *f = fields; f < fields + count; f++) {
    f->nvmlReturn = NVML_SUCCESS, f->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    f->value.ullVal = -1ULL;  // what a value does not fill is rubbish
    if (f->fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION)
      f->value.uiVal = GET(h, "recovery");
    else if (f->fieldId == NVML_FI_DEV_NVLINK_LINK_COUNT)
      f->value.uiVal = 2;
    else if (f->fieldId == NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY)
      f->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG, f->value.ullVal = f->scopeId == 1 ? GET(h, "replays") : 0;
    else
      f->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t h, unsigned long long *reasons) {
  SUPPORTED(h);
  *reasons = GET(h, "clocks");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t h, unsigned int *width) {
  SUPPORTED(h);
  *width = GET(h, "width") ? GET(h, "width") : 16;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t h, unsigned int *width) {
  SUPPORTED(h);
  *width = 16;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNumaNodeId(nvmlDevice_t h, unsigned int *node) {
  SUPPORTED(h);
  *node = GET(h, "numa");
  return *node ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t h, unsigned int *current, unsigned int *pending) {
  SUPPORTED(h);
  *current = *pending = GET(h, "mig") ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t h, unsigned int *count) {
  SUPPORTED(h);
  *count = MAX_SLICES;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t h, unsigned int index, nvmlDevice_t *slice) {
  SUPPORTED(h);
  if (index >= GET(h, "mig")) return NVML_ERROR_NOT_FOUND;
  *slice = handle_of(DEVICE(h)->gpu, index + 1);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t h, unsigned int *id) {
  *id = DEVICE(h)->instance;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t h, unsigned int *id) {
  *id = 0;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
  set->handle = (void *)devices;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t h, unsigned long long *types) {
  SUPPORTED(h);
  *types = nvmlEventTypeXidCriticalError | nvmlEventTypePState;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t h, unsigned long long types, nvmlEventSet_t set) {
  SUPPORTED(h);
  if (types & ~(nvmlEventTypeXidCriticalError | nvmlEventTypePState)) return NVML_ERROR_NOT_SUPPORTED;
  DEVICE(h)->events = types;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned int timeout_ms) {
  enum { POLL_MS = 20 };
  for (unsigned int waited = 0; waited <= timeout_ms; waited += POLL_MS, usleep(POLL_MS * 1000)) {
    for (int gpu = 0; gpu < MAX_GPUS; gpu++) {
      struct device *d = &devices[gpu][0];
      if (!(d->events & nvmlEventTypeXidCriticalError)) continue;
      long long last = d->last_xid;
      d->last_xid = setting(gpu, "xid");
      if (!d->last_xid || d->last_xid == last) continue;
      unsigned int instance = setting(gpu, "instance");
      *event = (nvmlEventData_t){handle_of(gpu, 0), nvmlEventTypeXidCriticalError, d->last_xid,
                                 instance ? instance : 0xFFFFFFFF, instance ? 0 : 0xFFFFFFFF};
      return NVML_SUCCESS;
    }
  }
  return NVML_ERROR_TIMEOUT;
}
