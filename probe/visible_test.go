package probe

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/probe/device"
	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

func fourDevices() []driver.Reading {
	all := make([]driver.Reading, 4)
	for i, uuid := range []string{"GPU-a0", "GPU-a1", "GPU-b2", "GPU-c3"} {
		all[i].Index, all[i].UUID = i, uuid
	}
	return all
}

func vendorOf(id device.Vendor) *driver.Vendor {
	return vendors[slices.IndexFunc(vendors, func(v *driver.Vendor) bool { return v.ID == id })]
}

func TestOwnMasks(t *testing.T) {
	// A variable is named by its first word. "!" marks a mask that earns a note.
	for id, cases := range map[device.Vendor]map[string]string{
		device.NVIDIA: {
			"": "[0 1 2 3]", "CUDA=": "[]", "CUDA=-1": "[]", "CUDA=3,1": "[3 1]", "CUDA=0,2,-1,1": "[0 2]",
			"CUDA=1,4,2": "[1]!", "CUDA=1,x,2": "[1]!", "CUDA=1gpu2,2ampere": "[1 2]", "CUDA=1,2,1": "[]!",
			"CUDA=GPU-c,GPU-a1": "[3 1]", "CUDA=GPU-b,GPU-a,GPU-c": "[2]!", "CUDA=MIG-a0": "[]!", "HIP=1": "[0 1 2 3]",
		},
		device.AMD: {
			"": "[0 1 2 3]", "ROCR=": "[]", "ROCR=3,1,3,0": "[3 1]!", "HIP=3,1,3,0": "[3 1 0]", "ROCR=GPU-B2,0": "[2 0]",
			"ROCR=3,2,1 HIP=2,0": "[1 3]", "ROCR=3,2 CUDA=1": "[2]", "HIP=1 CUDA=2": "[1]", "ROCR=3 HIP=3": "[]!",
		},
		device.Ascend:    {"ASCEND_RT=1,3": "[1 3]", "ASCEND_RT=3,1": "[]!", "ASCEND_RT=1,9": "[1]!", "ASCEND_RT=": "[]"},
		device.Kunlunxin: {"XPU=2,0": "[2 0]", "XPU=GPU-a0": "[]!"},
		device.Cambricon: {"MLU=2": "[2]", "CN=1 MLU=2": "[1]"},
	} {
		for settings, want := range cases {
			visible, err := vendorOf(id).Visible(fourDevices(), func(name string) (string, bool) {
				for setting := range strings.FieldsSeq(settings) {
					if short, value, _ := strings.Cut(setting, "="); short+"_VISIBLE_DEVICES" == name {
						return value, true
					}
				}
				return "", false
			})
			got := fmt.Sprint(selectIndices(visible, nil))
			if err != nil {
				got += "!"
			}
			if got != want {
				t.Errorf("%s with %q: %s (%v); want %s", id, settings, got, err, want)
			}
		}
	}
}

// The masks that workers are given, read back as their runtimes read them, must
// put each device at its ordinal.
func TestAnOrdinalNamesItsDevice(t *testing.T) {
	for _, id := range device.Vendors() {
		for _, indices := range [][]int{{2}, {0, 1, 2, 3}, {3, 0, 2}, {1, 0}} {
			for _, byUUID := range []bool{false, true} {
				var job []device.Info
				for _, i := range indices {
					job = append(job, device.Info{Vendor: id, Index: i, UUID: fourDevices()[i].UUID})
				}
				env, ordinals := device.Mask(job, byUUID)
				visible, err := vendorOf(id).Visible(fourDevices(), func(name string) (string, bool) { v, ok := env[name]; return v, ok })
				if err != nil || len(visible) != len(job) {
					t.Fatalf("%v shows %d devices (%v); want %d", env, len(visible), err, len(job))
				}
				for i, d := range job {
					if got := visible[ordinals[i]].Index; got != d.Index {
						t.Errorf("under %v, ordinal %d is device %d; want %d", env, ordinals[i], got, d.Index)
					}
				}
			}
		}
	}
}

func TestTranslate(t *testing.T) {
	gpu := func(index int, uuid string) device.Info {
		return device.Info{Kind: device.GPU, Vendor: device.NVIDIA, Index: index, UUID: uuid}
	}
	npu := func(index int, chip string) device.Info {
		return device.Info{Kind: device.NPU, Vendor: device.Ascend, Index: index, PCIAddress: "0000:06:00.0", Partition: chip}
	}
	var container Report
	for _, d := range []device.Info{gpu(0, "GPU-e"), gpu(1, "GPU-g"), gpu(2, ""), npu(0, "0"), npu(1, "1")} {
		container.Devices = append(container.Devices, device.Device{Info: d})
	}
	simulated := gpu(7, "GPU-z")
	simulated.Simulated = true

	for _, tc := range []struct {
		assigned []device.Info
		byUUID   bool
		want     string
	}{
		{[]device.Info{gpu(6, "GPU-g"), gpu(4, "GPU-e")}, false, "CUDA_VISIBLE_DEVICES:1,0] [0 1] <nil>"},
		{[]device.Info{gpu(6, "GPU-g")}, true, "CUDA_VISIBLE_DEVICES:GPU-g] [0] <nil>"},
		{[]device.Info{npu(5, "1"), npu(4, "0")}, false, "ASCEND_RT_VISIBLE_DEVICES:0,1] [1 0] <nil>"},
		{[]device.Info{simulated}, false, "CUDA_VISIBLE_DEVICES:7] [0] <nil>"},
		{[]device.Info{gpu(0, "GPU-a")}, false, "gpu:0 (GPU-a) is not visible here"},
		{[]device.Info{gpu(2, "GPU-c")}, false, "gpu:2 (GPU-c) is not visible here"},
	} {
		if got := fmt.Sprintln(Translate(container, tc.assigned, tc.byUUID)); !strings.Contains(got, tc.want) {
			t.Errorf("Translate gives %s want %s", got, tc.want)
		}
	}
}

func FuzzMasks(f *testing.F) {
	for _, seed := range []string{"", "-1", "3,1", "1gpu2", "0,0", "GPU-a", "GPU-c3,0", "MIG-GPU-a0/1/0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, v := range vendors {
			visible, _ := v.Visible(fourDevices(), func(string) (string, bool) { return value, true })
			indices := selectIndices(visible, nil)
			if len(slices.Compact(slices.Sorted(slices.Values(indices)))) != len(indices) {
				t.Errorf("%s shows %v", v.Name(), indices)
			}
		}
	})
}
