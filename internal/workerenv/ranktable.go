package workerenv

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// rankTable is HCCL's rank table, in which every scalar is a string. Version 1.2 adds SuperPoDs to 1.0.
type rankTable struct {
	Status      string        `json:"status"`
	Version     string        `json:"version"`
	ServerCount int           `json:"server_count,string"`
	Servers     []tableServer `json:"server_list"`
	Pods        []tablePod    `json:"super_pod_list,omitempty"`
}

type tablePod struct {
	ID      string      `json:"super_pod_id"`
	Servers []podServer `json:"server_list"`
}

type podServer struct {
	ID string `json:"server_id"`
}

type tableServer struct {
	ID      string        `json:"server_id"`
	HostIP  string        `json:"host_ip"`
	Devices []tableDevice `json:"device"`
	pod     string
}

type tableDevice struct {
	ID      int    `json:"device_id,string"`
	SuperID string `json:"super_device_id,omitempty"`
	IP      string `json:"device_ip,omitempty"`
	Rank    int    `json:"rank_id,string"`
}

// RankTable writes a plan as the HCCL rank table that RANK_TABLE_FILE names,
// with one entry for each rank: its first device, by physical id if it has one
// and else by index, or on the CPU its local rank. Across servers that are not
// of one SuperPoD, every real Ascend chip must have an address. On bad input it writes nothing.
func RankTable(w io.Writer, p api.Plan) error {
	if len(p.Nodes) == 0 {
		return fmt.Errorf("job %q has no nodes yet: wait until it has formed", p.Job)
	}
	table := rankTable{Status: "completed", Version: "1.0", ServerCount: len(p.Nodes)}
	inPods := !slices.ContainsFunc(p.Nodes, func(n api.PlanNode) bool {
		return len(n.Devices) == 0 || slices.ContainsFunc(n.Devices, func(d device.Info) bool { return d.SuperDeviceID == "" })
	})
	// Within one SuperPoD the chips reach each other without their network cards.
	needIPs := len(p.Nodes) > 1 && (!inPods || slices.ContainsFunc(p.Nodes, func(n api.PlanNode) bool {
		return n.Devices[0].SuperPod != p.Nodes[0].Devices[0].SuperPod
	}))
	for _, n := range p.Nodes {
		if n.Ranks < 1 || len(n.Devices)%n.Ranks != 0 {
			return fmt.Errorf("the plan gives node %q %d devices for %d ranks: each rank must have the same number", n.Name, len(n.Devices), n.Ranks)
		}
		server := tableServer{ID: n.Name, HostIP: n.Address}
		for local := range n.Ranks {
			d := device.Info{Index: local}
			if len(n.Devices) > 0 {
				d = n.Devices[local*(len(n.Devices)/n.Ranks)]
			}
			id := d.Index
			if d.PhysicalID != nil {
				id = *d.PhysicalID
			}
			if d.IP == "" && d.Vendor == device.Ascend && !d.Simulated && needIPs {
				return fmt.Errorf("chip %d of node %q has no device_ip, which a rank table needs across servers: "+
					"set it with hccn_tool, so that /etc/hccn.conf has address_%d, and restart the node's agent", id, n.Name, id)
			}
			entry := tableDevice{ID: id, IP: d.IP, Rank: n.FirstRank + local}
			if inPods {
				entry.SuperID, server.pod = d.SuperDeviceID, d.SuperPod
			}
			server.Devices = append(server.Devices, entry)
		}
		table.Servers = append(table.Servers, server)
	}
	if inPods {
		table.listPods()
	}
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(table)
}

// listPods makes the table one of version 1.2, in which a SuperPoD's servers must be together.
func (t *rankTable) listPods() {
	t.Version = "1.2"
	place := map[string]int{}
	for _, server := range t.Servers {
		if _, listed := place[server.pod]; !listed {
			place[server.pod], t.Pods = len(t.Pods), append(t.Pods, tablePod{ID: server.pod})
		}
		pod := &t.Pods[place[server.pod]]
		pod.Servers = append(pod.Servers, podServer{server.ID})
	}
	slices.SortStableFunc(t.Servers, func(a, b tableServer) int { return place[a.pod] - place[b.pod] })
}
