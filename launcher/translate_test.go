package launcher

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// chip is the same device, whatever its index, for the same serial.
func chip(vendor device.Vendor, serial, index int) device.Info {
	kind := map[device.Vendor]device.Kind{device.NVIDIA: device.GPU, device.Ascend: device.NPU}[vendor]
	return device.Info{Kind: kind, Vendor: vendor, Index: index, UUID: "GPU-" + strconv.Itoa(serial)}
}

// secondOfTwo is local rank 1 of two, each with two of a machine's devices 4 to 7.
func secondOfTwo(vendor device.Vendor, byUUID bool) api.Assignment {
	a := api.Assignment{LocalRank: 1}
	var masked []device.Info
	for serial := 4; serial < 8; serial++ {
		d := chip(vendor, serial, serial)
		masked, a.VisibleDevices = append(masked, d), append(a.VisibleDevices, api.DeviceRef{Index: d.Index, UUID: d.UUID})
	}
	a.Devices = []api.Device{{Info: masked[2], Ordinal: 2}, {Info: masked[3], Ordinal: 3}}
	a.Device, a.SecondaryDevice = a.Devices[0], a.Devices[1]
	a.Env, _ = device.Mask(masked, byUUID)
	a.Env["DEVICE_ID"], a.Env["FLAGS_selected_"+string(a.Device.Kind)+"s"] = "2", "2,3"
	return a
}

func seeing(vendor device.Vendor, serials ...int) (report probe.Report) {
	for index, serial := range serials {
		report.Devices = append(report.Devices, device.Device{Info: chip(vendor, serial, index)})
	}
	return report
}

func TestTranslate(t *testing.T) {
	for _, test := range []struct {
		name           string
		vendor         device.Vendor
		byUUID         bool
		sees           []int
		mask, selected string
	}{
		{"the whole machine", device.NVIDIA, false, []int{0, 1, 2, 3, 4, 5, 6, 7}, "4,5,6,7", "2,3"},
		{"the job's devices", device.NVIDIA, false, []int{4, 5, 6, 7}, "0,1,2,3", "2,3"},
		{"its own and a stranger's", device.NVIDIA, false, []int{1, 6, 7}, "1,2", "0,1"},
		{"another order", device.NVIDIA, false, []int{7, 6, 5}, "2,1,0", "1,2"},
		{"by UUID", device.NVIDIA, true, []int{5, 6, 7}, "GPU-5,GPU-6,GPU-7", "1,2"},
		{"a mask that must ascend", device.Ascend, false, []int{7, 6, 5, 4}, "0,1,2,3", "1,0"},
	} {
		t.Run(test.name, func(t *testing.T) {
			given := secondOfTwo(test.vendor, test.byUUID)
			a, err := Translate(given, seeing(test.vendor, test.sees...))
			if err != nil {
				t.Fatal(err)
			}
			first, _, _ := strings.Cut(test.selected, ",")
			got := []string{a.Env[device.MaskVariables(test.vendor)[0]], a.Env["FLAGS_selected_"+string(a.Device.Kind)+"s"], a.Env["DEVICE_ID"]}
			if diff := cmp.Diff([]string{test.mask, test.selected, first}, got); diff != "" {
				t.Errorf("mask, selected devices and DEVICE_ID (-want +got):\n%s", diff)
			}
			for _, d := range append(a.Devices, a.Device, a.SecondaryDevice) {
				if named := a.VisibleDevices[d.Ordinal].UUID; named != d.UUID {
					t.Errorf("the ordinal of %s names %s", d.UUID, named)
				}
			}
			if _, added := a.Env["JAX_LOCAL_DEVICE_IDS"]; added {
				t.Error("another framework's variable was added")
			}
			if diff := cmp.Diff(secondOfTwo(test.vendor, test.byUUID), given); diff != "" {
				t.Errorf("the argument was changed:\n%s", diff)
			}
		})
	}
}

func TestTranslateRefusesAnOwnDeviceThatIsHidden(t *testing.T) {
	_, err := Translate(secondOfTwo(device.NVIDIA, false), seeing(device.NVIDIA, 4, 5, 6))
	if err == nil || !strings.Contains(err.Error(), "GPU-7") {
		t.Errorf("err = %v, want GPU-7 refused", err)
	}
}

func TestTranslateWithNoMask(t *testing.T) {
	adapter := device.Info{Kind: device.DirectML, Index: 2, LUID: "7"}
	here := adapter
	here.Index = 1
	a, err := Translate(api.Assignment{Device: api.Device{Info: adapter, Ordinal: 2}, Env: map[string]string{}}, probe.Report{Devices: []device.Device{{Info: here}}})
	if err != nil || a.Device.Ordinal != 1 || len(a.Env) > 0 {
		t.Errorf("got ordinal %d, env %v and %v; want 1 and nothing else", a.Device.Ordinal, a.Env, err)
	}
}
