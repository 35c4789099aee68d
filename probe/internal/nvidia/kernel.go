package nvidia

import (
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

const kernelGPUs = "/proc/driver/nvidia/gpus"

// withMissing adds the GPUs that the kernel's driver has and this process may open,
// but that a reading lacks. NVML does not count one that fell off the bus before it started.
func withMissing(h *driver.Host, all []driver.Reading) []driver.Reading {
	addresses := h.List(kernelGPUs)
	if slices.ContainsFunc(all, func(r driver.Reading) bool { return !slices.Contains(addresses, r.PCIAddress) }) {
		return all // the two lists cannot be compared
	}
	for _, address := range addresses {
		told := map[string]string{}
		for line := range strings.Lines(h.Text(kernelGPUs, address, "information")) {
			name, value, _ := strings.Cut(line, ":")
			told[name] = strings.TrimSpace(value)
		}
		_, numbered := driver.Number(told["Device Minor"])
		withheld := !numbered || told["GPU Excluded"] == "Yes" || driver.Access(h.Path("/dev/nvidia"+told["Device Minor"])) != nil
		if !withheld {
			all = withLost(all, address, driver.ValidUUID(told["GPU UUID"]))
		}
	}
	return all
}

// withLost adds the GPU at an address, under the first free index, unless it is listed.
func withLost(all []driver.Reading, address, uuid string) []driver.Reading {
	if slices.ContainsFunc(all, func(r driver.Reading) bool { return r.PCIAddress == address }) {
		return all
	}
	r := driver.Reading{Lost: true}
	r.Name, r.PCIAddress, r.UUID = "NVIDIA GPU", address, uuid
	for slices.ContainsFunc(all, driver.HasIndex(r.Index)) {
		r.Index++
	}
	r.Suspend(gpuLost)
	return append(all, r)
}
