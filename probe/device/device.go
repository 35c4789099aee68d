// Package device describes accelerators: what one is, what state it is in,
// how users name them and how runtimes mask them. It does no I/O.
package device

// Kind is a family of devices that one job can use together.
type Kind string

// The kinds of device.
const (
	CPU      Kind = "cpu"
	GPU      Kind = "gpu"
	NPU      Kind = "npu"
	XPU      Kind = "xpu"
	MLU      Kind = "mlu"
	DirectML Kind = "directml"
)

// Vendor decides which runtime, mask and collective backend a device has.
type Vendor string

// The vendors that have a runtime of their own.
const (
	NVIDIA    Vendor = "nvidia"
	AMD       Vendor = "amd"
	Ascend    Vendor = "ascend"
	Kunlunxin Vendor = "kunlunxin"
	Cambricon Vendor = "cambricon"
)

// Info is what stays true of a device while its machine is up.
type Info struct {
	Kind   Kind   `json:"kind"`
	Vendor Vendor `json:"vendor,omitempty"`
	// Index is the device's number on the machine, as its runtime counts with no mask set.
	Index int    `json:"index"`
	UUID  string `json:"uuid,omitempty"`
	// Partition tells apart the devices that share a UUID or a PCI address.
	Partition      string `json:"partition,omitempty"`
	Name           string `json:"name"`
	MemoryTotalMiB int64  `json:"memory_total_mib"`
	PCIAddress     string `json:"pci_address,omitempty"`
	NUMANode       *int   `json:"numa_node,omitempty"`
	// CPUs lists the nearest cores as Linux does: "0-23,48-71".
	CPUs string `json:"cpus,omitempty"`
	// Interface and RDMA name the nearest network interface and RDMA device.
	Interface         string `json:"interface,omitempty"`
	RDMA              string `json:"rdma,omitempty"`
	ComputeCapability string `json:"compute_capability,omitempty"`
	TF32              bool   `json:"tf32,omitempty"`
	MIG               bool   `json:"mig,omitempty"`
	NVLinkDomain      string `json:"nvlink_domain,omitempty"`
	// PhysicalID and IP are an Ascend chip's entries in a rank table.
	PhysicalID *int   `json:"physical_id,omitempty"`
	IP         string `json:"ip,omitempty"`
	// SuperPod and SuperDeviceID place an Ascend chip in a SuperPoD.
	SuperPod      string `json:"super_pod_id,omitempty"`
	SuperDeviceID string `json:"super_device_id,omitempty"`
	// MaskByUUID is set once the machine has lost a device. A new process may or
	// may not count that one, so an index no longer says which device is meant.
	MaskByUUID bool `json:"mask_by_uuid,omitempty"`
	// LUID identifies a DirectML adapter, which frameworks number differently.
	LUID      string `json:"luid,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
}

// Health is whether a device can be given to a job.
type Health string

// The states of a device.
const (
	Free   Health = "free"
	Busy   Health = "busy"   // another program is using it
	Failed Health = "failed" // it has a fault on record, or its driver says that it cannot be used
)

// Device is one reading of a device. A figure that the vendor does not tell is nil.
type Device struct {
	Info
	MemoryUsedMiB *int64 `json:"memory_used_mib"`
	LoadPercent   *int   `json:"load_percent"`
	Health        Health `json:"health"`
	Usable        bool   `json:"usable"`
	// Reason says why the device is busy or has failed. On a free one it is
	// the Warning. It holds no figure that changes with load.
	Reason string `json:"reason"`
	// Warning says why a device that works may be slow, or may soon fail.
	Warning string `json:"warning,omitempty"`
	// PIDs lists the processes on the device, where the vendor tells them.
	PIDs []int `json:"pids,omitempty"`
}
