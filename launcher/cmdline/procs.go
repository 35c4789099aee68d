package cmdline

import (
	"errors"
	"fmt"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Procs is how many workers this node runs. The zero Procs is one for each
// device, or a single one on the CPU.
type Procs struct {
	Count int
	// Kind, if set, is the kind of device that is counted, and so used.
	Kind device.Kind
	// PerCore asks for one on each core, if the workers run on the CPU.
	PerCore bool
}

func parseProcs(text string) (Procs, error) {
	switch kind := device.Kind(text); kind {
	case "auto":
		return Procs{PerCore: true}, nil
	case device.CPU:
		return Procs{Kind: kind, PerCore: true}, nil
	case device.GPU, device.NPU, device.MLU:
		return Procs{Kind: kind}, nil
	case device.XPU:
		return Procs{}, errors.New("--nproc-per-node xpu is not supported: torchrun means Intel's GPUs by it; give their number, or for Kunlunxin's use --nproc-per-node auto --device xpu")
	}
	count, err := parseInt(text)
	if err != nil || count < 1 || count > api.MaxRanks {
		return Procs{}, fmt.Errorf("--nproc-per-node %q is not auto, gpu, npu, mlu, cpu or a number from 1 to %d", text, api.MaxRanks)
	}
	return Procs{Count: count}, nil
}
