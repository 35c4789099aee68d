package workerenv

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// wantRefusal checks that RankTable fails before it has written anything.
func wantRefusal(t *testing.T, p api.Plan, part string) {
	t.Helper()
	var out strings.Builder
	if err := RankTable(&out, p); err == nil || !strings.Contains(err.Error(), part) || out.Len() > 0 {
		t.Errorf("wrote %q and returned %v, want nothing and an error with %q", &out, err, part)
	}
}

func chip(index, physical int, ip string) device.Info {
	return device.Info{Kind: device.NPU, Vendor: device.Ascend, Index: index, PhysicalID: &physical, IP: ip}
}

func TestRankTable(t *testing.T) {
	simulated := device.Info{Kind: device.NPU, Vendor: device.Ascend, Index: 6, Simulated: true}
	p := api.Plan{Nodes: []api.PlanNode{
		{Name: "two-each", Address: "192.0.2.1", Ranks: 2, Devices: []device.Info{
			chip(0, 4, "198.51.100.4"), chip(1, 5, ""), chip(2, 6, "198.51.100.6"), chip(3, 7, ""),
		}},
		{Name: "simulated", Address: "192.0.2.2", FirstRank: 2, Ranks: 1, Devices: []device.Info{simulated}},
		{Name: "gpu", Address: "192.0.2.3", FirstRank: 3, Ranks: 1, Devices: []device.Info{{Vendor: device.NVIDIA, Index: 3}}},
		{Name: "cpu", Address: "192.0.2.4", FirstRank: 4, Ranks: 2},
	}}
	const want = `{"status": "completed", "version": "1.0", "server_count": "4", "server_list": [
		{"server_id": "two-each", "host_ip": "192.0.2.1", "device": [
			{"device_id": "4", "device_ip": "198.51.100.4", "rank_id": "0"},
			{"device_id": "6", "device_ip": "198.51.100.6", "rank_id": "1"}]},
		{"server_id": "simulated", "host_ip": "192.0.2.2", "device": [{"device_id": "6", "rank_id": "2"}]},
		{"server_id": "gpu", "host_ip": "192.0.2.3", "device": [{"device_id": "3", "rank_id": "3"}]},
		{"server_id": "cpu", "host_ip": "192.0.2.4", "device": [{"device_id": "0", "rank_id": "4"}, {"device_id": "1", "rank_id": "5"}]}]}`
	var out strings.Builder
	if err := RankTable(&out, p); err != nil {
		t.Fatal(err)
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	if squeeze(out.String()) != squeeze(want) {
		t.Errorf("got %s, want %s", &out, want)
	}
}

func TestRankTableNeedsChipAddressesOnlyAcrossServers(t *testing.T) {
	nodes := []api.PlanNode{{Name: "npu1", Ranks: 1, Devices: []device.Info{chip(0, 2, "")}}}
	if err := RankTable(io.Discard, api.Plan{Nodes: nodes}); err != nil {
		t.Errorf("on one server: %v", err)
	}
	nodes = slices.Insert(nodes, 0, api.PlanNode{Name: "npu0", Ranks: 1, Devices: []device.Info{chip(0, 0, "198.51.100.1")}})
	wantRefusal(t, api.Plan{Nodes: nodes}, `chip 2 of node "npu1" has no device_ip`)
}

func TestRankTableRefusesMalformedPlans(t *testing.T) {
	wantRefusal(t, api.Plan{}, "no nodes yet")
	for _, ranks := range []int{0, 2} {
		p := api.Plan{Nodes: []api.PlanNode{{Name: "npu0", Ranks: ranks, Devices: []device.Info{chip(0, 0, "")}}}}
		wantRefusal(t, p, "each rank must have the same number")
	}
}

func TestRankTableOfSuperPoDs(t *testing.T) {
	var p api.Plan
	for i, pod := range []string{"7", "3", "7"} {
		d := chip(0, 0, "198.51.100.1")
		d.SuperPod, d.SuperDeviceID = pod, itoa(100+i)
		p.Nodes = append(p.Nodes, api.PlanNode{Name: "n" + itoa(i), FirstRank: i, Ranks: 1, Devices: []device.Info{d}})
	}
	written := func() string {
		var out strings.Builder
		if err := RankTable(&out, p); err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(out.String()), "")
	}
	for _, want := range []string{
		`"version":"1.2"`,
		`"super_device_id":"102","device_ip":"198.51.100.1","rank_id":"2"}]},{"server_id":"n1"`,
		`"super_pod_list":[{"super_pod_id":"7","server_list":[{"server_id":"n0"},{"server_id":"n2"}]},{"super_pod_id":"3","server_list":[{"server_id":"n1"}]}]`,
	} {
		if got := written(); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
	p.Nodes[1].Devices[0].SuperDeviceID = ""
	if got := written(); strings.Contains(got, "super") || !strings.Contains(got, `"1.0"`) {
		t.Errorf("with a server in no SuperPoD: %s", got)
	}
}
