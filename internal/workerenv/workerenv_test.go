package workerenv

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// secondNode is the second of two nodes, with ranks 2 and 3 on the given devices.
func secondNode(t *testing.T, framework api.Framework, kind device.Kind, vendor device.Vendor, devices ...int) *Part {
	t.Helper()
	all, err := groups.New(groups.Layout{}, 4)
	if err != nil {
		t.Fatal(err)
	}
	offer := &model.Offer{Name: "b", Address: "2001:db8::2", Interface: "eth0", Cores: 9, FilesDir: "/files"}
	for i := range 4 {
		offer.Devices = append(offer.Devices, device.Info{Kind: kind, Vendor: vendor, Index: i, UUID: fmt.Sprint("GPU-", i)})
	}
	return &Part{
		Job: "j", UID: "u", Groups: all, Offer: offer, NodeRank: 1, Terms: &model.Terms{Framework: framework},
		Outline:   model.Outline{Generation: 5, WorldSize: 4, Nodes: 2, MasterAddr: "2001:db8::1", MasterPort: 1234},
		Seat:      model.Seat{First: 2, Ranks: 2, Devices: devices, Ports: []int{7, 8}},
		Endpoints: "all",
	}
}

func TestEachFrameworksVariables(t *testing.T) {
	for _, c := range []struct {
		part *Part
		want string
	}{
		{secondNode(t, api.Torch, device.GPU, device.NVIDIA, 3, 1), "RANK=3 LOCAL_RANK=1 GROUP_RANK=1 CUDA_VISIBLE_DEVICES=3,1 OMP_NUM_THREADS=4 " +
			"GLOO_SOCKET_IFNAME=eth0 TORCHELASTIC_USE_AGENT_STORE=False PYTORCH_NVML_BASED_CUDA_CHECK=1 CROSS_SIZE=2 MASTER_ADDR=2001:db8::1"},
		{secondNode(t, api.Paddle, device.NPU, device.Ascend, 3, 1), "PADDLE_MASTER=[2001:db8::1]:1234 PADDLE_CURRENT_ENDPOINT=[2001:db8::2]:8 " +
			"ASCEND_RT_VISIBLE_DEVICES=1,3 FLAGS_selected_npus=0 PADDLE_DISTRI_BACKEND=xccl PADDLE_XCCL_BACKEND=npu FLAGS_npu_jit_compile=0 PADDLE_TRAINER_ENDPOINTS=all"},
		{secondNode(t, api.Paddle, device.GPU, device.AMD, 0, 1), "FLAGS_selected_gpus=1 FLAGS_conv_workspace_size_limit=2000"},
		{secondNode(t, api.Paddle, device.MLU, device.Cambricon, 0, 1), "FLAGS_selected_mlus=1 PADDLE_DISTRI_BACKEND=xccl PADDLE_XCCL_BACKEND=mlu"},
		{secondNode(t, api.Paddle, device.CPU, ""), "PADDLE_DISTRI_BACKEND=gloo PADDLE_TRAINER_ID=3"},
		{secondNode(t, api.MindSpore, device.NPU, device.Ascend, 2, 3), "RANK_ID=3 RANK_SIZE=4 DEVICE_ID=1 RANK_TABLE_FILE=/files/u/ranktable-5.json"},
		{secondNode(t, api.JAX, device.GPU, device.NVIDIA, 0, 1, 2, 3), "JAX_COORDINATOR_ADDRESS=[2001:db8::1]:1234 JAX_LOCAL_DEVICE_IDS=2,3 JAX_PROCESS_ID=3"},
	} {
		a := c.part.Assignment(1)
		env := Apply(nil, a)
		for _, want := range strings.Fields(c.want) {
			if !slices.Contains(env, want) {
				t.Errorf("%s lacks %s: %v", c.part.Terms.Framework, want, env)
			}
		}
		for name := range a.Env {
			if !Reserved(name) && !strings.HasSuffix(name, "_BACKEND") {
				t.Errorf("a job could override %s", name)
			}
		}
		if len(c.part.Seat.Devices) > 0 && a.VisibleDevices[a.Device.Ordinal].Index != a.Device.Index {
			t.Errorf("ordinal %d of %v is not device %d", a.Device.Ordinal, a.VisibleDevices, a.Device.Index)
		}
	}
}

func TestAMIGSliceIsAllThatItsWorkerSees(t *testing.T) {
	part := secondNode(t, api.Torch, device.GPU, device.NVIDIA, 0, 1)
	for i := range part.Offer.Devices {
		part.Offer.Devices[i].MIG, part.Offer.Devices[i].UUID = true, fmt.Sprint("MIG-", i)
	}
	if a := part.Assignment(1); a.Env["CUDA_VISIBLE_DEVICES"] != "MIG-1" || a.Device.Ordinal != 0 {
		t.Errorf("the mask is %q and the ordinal %d", a.Env["CUDA_VISIBLE_DEVICES"], a.Device.Ordinal)
	}
}

func TestEndpointsAreLeftOutPastLinuxsLimit(t *testing.T) {
	plan := api.Plan{Nodes: []api.PlanNode{{Address: "192.0.2.1", Ports: []int{1, 2}}}}
	if got := Endpoints(plan); got != "192.0.2.1:1,192.0.2.1:2" {
		t.Errorf("got %q", got)
	}
	plan.Nodes = slices.Repeat(plan.Nodes, 6000)
	part := secondNode(t, api.Paddle, device.CPU, "")
	part.Endpoints, part.MasterAddr = Endpoints(plan), "192.0.2.1"
	if a := part.Assignment(0); a.Env[endpointsName] != "" || len(a.Warnings) != 1 {
		t.Errorf("the list has %d bytes, and the warnings are %q", len(part.Endpoints), a.Warnings)
	}
}

func TestScriptAndApplyGiveTheSameEnvironment(t *testing.T) {
	const hostile = "a'b\"c $(exit 1) `exit 1` \\ } $HOME\nnext"
	part := secondNode(t, api.Torch, device.GPU, device.AMD, 0, 1)
	part.Offer.Interface, part.Terms.Env = hostile, map[string]string{"TEXT": hostile, "TORCH_NCCL_ASYNC_ERROR_HANDLING": "0"}
	a := part.Assignment(0)
	inherited := []string{"RANK=9", "OMP_NUM_THREADS=7", "TORCH_NCCL_ASYNC_ERROR_HANDLING=2", "HIP_VISIBLE_DEVICES=5", "ROCR_VISIBLE_DEVICES=5"}

	shell := exec.Command("/bin/sh", "-c", Script(a)+"exec /usr/bin/env -0")
	shell.Env = inherited
	output, err := shell.Output()
	if err != nil {
		t.Fatal(err)
	}
	applied := Apply(append(inherited, "COORD_SECRET=hidden"), a)
	for _, env := range [][]string{strings.Split(string(output), "\x00"), applied} {
		for _, want := range []string{"RANK=2", "OMP_NUM_THREADS=7", "TORCH_NCCL_ASYNC_ERROR_HANDLING=0", "TEXT=" + hostile, "GLOO_SOCKET_IFNAME=" + hostile} {
			if !slices.Contains(env, want) {
				t.Errorf("%q lacks %q", env, want)
			}
		}
		if all := strings.Join(env, " "); strings.Contains(all, "DEVICES=5") || strings.Contains(all, "hidden") {
			t.Errorf("an inherited mask or the secret is in %q", env)
		}
	}
}

func TestVisibleDevicesFollowTheAssignedOnes(t *testing.T) {
	for _, vendor := range device.Vendors() {
		part := secondNode(t, api.Torch, device.GPU, vendor, 1, 2)
		part.Seat.Visible = []int{0, 3}
		want := "1,2,0,3"
		if vendor == device.Ascend { // its runtime sorts the mask
			want = "1,2,3"
		}
		for localRank := range part.Seat.Ranks {
			a := part.Assignment(localRank)
			var listed []string
			for _, d := range a.VisibleDevices {
				listed = append(listed, itoa(d.Index))
			}
			mask := a.Env[device.MaskVariables(vendor)[0]]
			if mask != want || strings.Join(listed, ",") != want || a.Device.Ordinal != localRank || a.Device.Index != 1+localRank || a.Devices != nil {
				t.Errorf("%s, local rank %d: the mask is %s, the list %v and the device %+v, want %s", vendor, localRank, mask, listed, a.Device, want)
			}
		}
	}
}
