package device

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMask(t *testing.T) {
	// Each job has devices 5, 2 and 3, in that order.
	job := func(v Vendor, change func(*Info)) []Info {
		var devices []Info
		for _, index := range []int{5, 2, 3} {
			d := Info{Vendor: v, Index: index, UUID: fmt.Sprint("U", index)}
			if change != nil {
				change(&d)
			}
			devices = append(devices, d)
		}
		return devices
	}
	type env = map[string]string
	cuda := func(list string) env { return env{"CUDA_VISIBLE_DEVICES": list, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"} }
	asGiven := []int{0, 1, 2}
	for _, tc := range []struct {
		name     string
		devices  []Info
		byUUID   bool
		env      env
		ordinals []int
	}{
		{"none", nil, false, env{}, nil},
		{"nvidia", job(NVIDIA, nil), false, cuda("5,2,3"), asGiven},
		{"nvidia by UUID", job(NVIDIA, nil), true, cuda("U5,U2,U3"), asGiven},
		{"a missing UUID", job(NVIDIA, func(d *Info) { d.UUID = "" }), true, cuda("5,2,3"), asGiven},
		{"a MIG slice", job(NVIDIA, func(d *Info) { d.MIG = true })[:1], false, cuda("U5"), []int{0}},
		{"amd hides by one layer", job(AMD, nil), true, env{"ROCR_VISIBLE_DEVICES": "U5,U2,U3", "HIP_VISIBLE_DEVICES": "0,1,2"}, asGiven},
		{"partitions share a UUID", job(AMD, func(d *Info) { d.Partition = "0" }), true, env{"ROCR_VISIBLE_DEVICES": "5,2,3", "HIP_VISIBLE_DEVICES": "0,1,2"}, asGiven},
		{"ascend ascends", job(Ascend, nil), true, env{"ASCEND_RT_VISIBLE_DEVICES": "2,3,5"}, []int{2, 0, 1}},
		{"kunlunxin", job(Kunlunxin, nil), true, env{"XPU_VISIBLE_DEVICES": "5,2,3"}, asGiven},
		{"cambricon", job(Cambricon, nil), false, env{"CN_VISIBLE_DEVICES": "5,2,3", "MLU_VISIBLE_DEVICES": "5,2,3"}, asGiven},
		{"directml", job("", nil), false, env{}, []int{5, 2, 3}},
	} {
		env, ordinals := Mask(tc.devices, tc.byUUID)
		if !cmp.Equal(env, tc.env) || !slices.Equal(ordinals, tc.ordinals) {
			t.Errorf("%s: Mask = %v, %v; want %v, %v", tc.name, env, ordinals, tc.env, tc.ordinals)
		}
	}
}

func TestBackend(t *testing.T) {
	for vendor, want := range map[Vendor]string{NVIDIA: "nccl", AMD: "nccl", Ascend: "hccl", Kunlunxin: "bkcl", Cambricon: "cncl", "": "gloo"} {
		if got := (Info{Vendor: vendor}).Backend(); got != want {
			t.Errorf("the backend of %q is %s; want %s", vendor, got, want)
		}
	}
}

func TestIdentity(t *testing.T) {
	const bus = "0000:06:00.0"
	for _, tc := range []struct {
		name         string
		a, b         Info
		bootA, bootB string
		same         bool
	}{
		{"a UUID outlasts a boot and a renumbering", Info{UUID: "U", Index: 3}, Info{UUID: "U"}, "x", "y", true},
		{"partitions", Info{UUID: "U", Partition: "0"}, Info{UUID: "U", Partition: "1"}, "x", "x", false},
		{"a first partition seen alone", Info{UUID: "U", Partition: "0"}, Info{UUID: "U"}, "x", "x", true},
		{"an address in a container", Info{PCIAddress: bus, Index: 3}, Info{PCIAddress: bus}, "x", "x", true},
		{"an address on two machines", Info{PCIAddress: bus}, Info{PCIAddress: bus}, "x", "y", false},
		{"chips on one card", Info{PCIAddress: bus, Partition: "0"}, Info{PCIAddress: bus, Partition: "1"}, "x", "x", false},
		{"a LUID", Info{LUID: "L", Index: 1}, Info{LUID: "L"}, "x", "x", true},
		{"nothing but an index", Info{Kind: MLU}, Info{Kind: MLU, Index: 1}, "x", "x", false},
		{"an index of two kinds", Info{Kind: MLU}, Info{Kind: NPU}, "x", "x", false},
	} {
		if a, b := tc.a.Identity(tc.bootA), tc.b.Identity(tc.bootB); (a == b) != tc.same {
			t.Errorf("%s: the identities are %q and %q", tc.name, a, b)
		}
	}
}

func TestThreads(t *testing.T) {
	for _, tc := range [][4]int{{96, 8, 12, 6}, {7, 2, 3, 1}, {2, 8, 1, 1}, {4, 0, 4, 2}} {
		if threads, interop := Threads(tc[0], tc[1]); threads != tc[2] || interop != tc[3] {
			t.Errorf("Threads(%d, %d) = %d, %d; want %d, %d", tc[0], tc[1], threads, interop, tc[2], tc[3])
		}
	}
}
