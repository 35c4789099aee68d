package cmdline

import (
	"fmt"
	"os/exec"
	"strings"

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

// resolveProcs reads --nproc-per-node.
func (l *Launch) resolveProcs(text string, getenv func(string) string) (err error) {
	if text == "xpu" {
		l.noDevices = true
		l.Procs.Count, err = countIntelGPUs(interpreter(getenv))
	} else {
		l.Procs, err = parseProcs(text)
	}
	return err
}

// countIntelGPUs asks PyTorch, as torchrun does, since no probe here knows them.
func countIntelGPUs(python string) (int, error) {
	out, err := exec.Command(python, "-c", "import torch; print(torch.xpu.device_count())").Output()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n") // a driver may have printed first
	if count, _ := parseInt(lines[len(lines)-1]); err == nil && count > 0 {
		return count, nil
	}
	return 0, fmt.Errorf("--nproc-per-node xpu counts Intel's GPUs, and %s has no PyTorch that sees any; give a number, or for Kunlunxin's use --nproc-per-node auto --device xpu", python)
}

func parseProcs(text string) (Procs, error) {
	switch kind := device.Kind(text); kind {
	case "auto":
		return Procs{PerCore: true}, nil
	case device.CPU:
		return Procs{Kind: kind, PerCore: true}, nil
	case device.GPU, device.NPU, device.MLU:
		return Procs{Kind: kind}, nil
	}
	count, err := parseInt(text)
	if err != nil || count < 1 || count > api.MaxRanks {
		return Procs{}, fmt.Errorf("--nproc-per-node %q is not auto, gpu, npu, mlu, xpu, cpu or a number from 1 to %d", text, api.MaxRanks)
	}
	return Procs{Count: count}, nil
}
