package workerenv

import (
	"maps"
	"net"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

const (
	endpointsName = "PADDLE_TRAINER_ENDPOINTS"
	// maxEndpoints is what Linux's 128 KiB for one NAME=VALUE and its NUL leave for the value.
	maxEndpoints = 128<<10 - len(endpointsName) - 2
)

var paddleTuning = map[device.Vendor]variables{
	device.AMD: {"FLAGS_conv_workspace_size_limit": "2000"},
	device.Ascend: {
		"FLAGS_npu_jit_compile":    "0",
		"FLAGS_use_stride_kernel":  "0",
		"FLAGS_allocator_strategy": "auto_growth",
		"CUSTOM_DEVICE_BLACK_LIST": "pad3d,pad3d_grad,set_value,set_value_with_tensor",
		"FLAGS_npu_scale_aclnn":    "True",
		"FLAGS_npu_split_aclnn":    "True",
	},
	device.Kunlunxin: {"BKCL_FORCE_SYNC": "1", "BKCL_TIMEOUT": "1800", "FLAGS_use_stride_kernel": "0"},
	device.Cambricon: {"FLAGS_use_stride_kernel": "0"},
}

// Endpoints lists every rank's address and port, or returns "" if the list
// is too long for an environment variable.
func Endpoints(plan api.Plan) string {
	var list strings.Builder
	for _, node := range plan.Nodes {
		for _, port := range node.Ports {
			if list.Len() > 0 {
				list.WriteByte(',')
			}
			if list.WriteString(net.JoinHostPort(node.Address, itoa(port))); list.Len() > maxEndpoints {
				return ""
			}
		}
	}
	return list.String()
}

func (w worker) paddle(env, defaults variables) {
	a := w.a
	maps.Copy(env, variables{
		"PADDLE_TRAINER_ID":       itoa(a.Rank),
		"PADDLE_TRAINERS_NUM":     itoa(a.WorldSize),
		"PADDLE_RANK_IN_NODE":     itoa(a.LocalRank),
		"PADDLE_NNODES":           itoa(a.Nodes),
		"PADDLE_MASTER":           w.master(),
		"PADDLE_GLOBAL_RANK":      itoa(a.Rank),
		"PADDLE_GLOBAL_SIZE":      itoa(a.WorldSize),
		"PADDLE_LOCAL_RANK":       itoa(a.LocalRank),
		"PADDLE_LOCAL_SIZE":       itoa(a.LocalWorldSize),
		"PADDLE_CURRENT_ENDPOINT": net.JoinHostPort(w.Offer.Address, itoa(w.Seat.Ports[a.LocalRank])),
	})
	if w.Endpoints != "" {
		env[endpointsName] = w.Endpoints
	} else {
		a.Warnings = append(a.Warnings, endpointsName+" is left out: it would be longer than the 128 KiB that Linux allows")
	}
	if strings.Contains(a.MasterAddr, ":") {
		a.Warnings = append(a.Warnings, "Paddle cannot read the IPv6 address in MASTER_ADDR: give the nodes IPv4 addresses with --advertise")
	}

	switch kind := a.Device.Kind; kind {
	case device.CPU, device.DirectML:
		env["PADDLE_DISTRI_BACKEND"] = "gloo"
	case device.NPU, device.MLU:
		// Paddle reaches these through plug-ins, and without the two would run on the CPU.
		env["PADDLE_DISTRI_BACKEND"], env["PADDLE_XCCL_BACKEND"] = "xccl", string(kind)
		fallthrough
	default:
		env["FLAGS_selected_"+string(kind)+"s"] = ordinalsOf(*w.a)
	}
	maps.Copy(defaults, paddleTuning[a.Device.Vendor])
}
