package nvidia

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

// The reasons and warnings that NVML and nvidia-smi share.
const (
	gpuLost          = "the GPU is lost"
	gpuNeedsReset    = "the GPU needs a reset"
	gpuNeedsDrain    = "the driver asks for the GPU's work to be drained"
	nodeNeedsReboot  = "the driver asks for a reboot of the node"
	gpuAnswersErrors = "the GPU answers only with errors"
	computeBarred    = "its compute mode is Prohibited"
	fabricNotStarted = "its NVLink fabric has not started: check the Fabric Manager"
	fabricUnhealthy  = "its NVLink fabric is unhealthy: check the Fabric Manager"

	fabricDegraded = "its NVLink fabric is degraded"
	remapPending   = "a row remap is pending"
	slowedDown     = "a hardware slowdown is active"
)

// spreadReboot takes every GPU out of use if one asks for a reboot.
func spreadReboot(all []driver.Reading, asked bool) {
	for i := range all {
		if asked {
			all[i].Suspend(nodeNeedsReboot)
		}
	}
}

// judgeLinkWidth warns of lost PCIe lanes. The generation says nothing, as an idle GPU lowers it.
func judgeLinkWidth(r *driver.Reading, current, most int) {
	if current > 0 && current < most {
		r.Warn("its PCIe link is x" + strconv.Itoa(current) + ", not x" + strconv.Itoa(most))
	}
}

// isMPSServer goes by the driver's name for a process, or else by the kernel's.
// The server holds a GPU only to share it, and stays when its clients have gone.
func isMPSServer(h *driver.Host, pid int, name string) bool {
	program, _, _ := strings.Cut(h.Text("/proc", strconv.Itoa(pid), "cmdline"), "\x00")
	return slices.Contains([]string{path.Base(name), path.Base(program)}, "nvidia-cuda-mps-server")
}
