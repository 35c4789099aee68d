package device

import "slices"

// runtime is what a worker must be told in order to use one vendor's devices.
type runtime struct {
	vendor  Vendor
	kind    Kind
	backend string
	// masks are the variables that hide devices, the one that applies first leading.
	masks []string
	// aliases is whether the masks are names for one list, rather than layers.
	aliases bool
	// passThrough is a later layer that is set too, to hide nothing more.
	passThrough string
	// uuids is whether a mask may name devices by UUID.
	uuids bool
	// ascending is whether the runtime refuses a mask in any other order.
	ascending bool
	// fixed is set beside the mask.
	fixed map[string]string
}

// runtimes has a row for each vendor, in the default order of preference.
var runtimes = []runtime{
	// Left alone, CUDA counts the fastest device first, whereas Index follows the bus.
	{vendor: NVIDIA, kind: GPU, backend: "nccl", masks: []string{"CUDA_VISIBLE_DEVICES"}, uuids: true, fixed: map[string]string{"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}},
	// Ray refuses ROCR's mask unless HIP's is set beside it.
	{vendor: AMD, kind: GPU, backend: "nccl", masks: []string{"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}, passThrough: "HIP_VISIBLE_DEVICES", uuids: true},
	{vendor: Ascend, kind: NPU, backend: "hccl", masks: []string{"ASCEND_RT_VISIBLE_DEVICES"}, ascending: true},
	// bkcl is Paddle's name. Kunlunxin's PyTorch poses as CUDA, and so asks for nccl.
	{vendor: Kunlunxin, kind: XPU, backend: "bkcl", masks: []string{"XPU_VISIBLE_DEVICES"}},
	{vendor: Cambricon, kind: MLU, backend: "cncl", masks: []string{"CN_VISIBLE_DEVICES", "MLU_VISIBLE_DEVICES"}, aliases: true},
}

// runtimeOf gives the CPU and DirectML, which have no vendor, no mask and Gloo.
func runtimeOf(v Vendor) runtime {
	for _, r := range runtimes {
		if r.vendor == v {
			return r
		}
	}
	return runtime{backend: "gloo"}
}

// Vendors lists the vendors. Of two with the same kind, the first is preferred.
func Vendors() []Vendor {
	vendors := make([]Vendor, len(runtimes))
	for i, r := range runtimes {
		vendors[i] = r.vendor
	}
	return vendors
}

// Backend names the library through which such devices do their collectives.
func (d Info) Backend() string { return runtimeOf(d.Vendor).backend }

// MaskVariables lists every variable that hides the vendor's devices. Some are
// layers that apply one after another, so unset them all before applying [Mask].
func MaskVariables(v Vendor) []string { return slices.Clone(runtimeOf(v).masks) }
