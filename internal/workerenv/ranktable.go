package workerenv

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

type tablePod struct {
	ID      string      `json:"super_pod_id"`
	Servers []podServer `json:"server_list"`
}

type podServer struct {
	ID string `json:"server_id"`
}

// TableServer is one node's entry in a rank table, which is much smaller than its part of a plan.
type TableServer struct {
	ID      string        `json:"server_id"`
	HostIP  string        `json:"host_ip"`
	Devices []tableDevice `json:"device"`

	// pod is the node's SuperPoD, if inPod says that all of its chips are in one.
	pod   string
	inPod bool
	// invalid says why the node can be in no table, and unaddressed why in none that needs its chips' addresses.
	invalid, unaddressed error
}

type tableDevice struct {
	ID      int    `json:"device_id,string"`
	SuperID string `json:"super_device_id,omitempty"`
	IP      string `json:"device_ip,omitempty"`
	Rank    int    `json:"rank_id,string"`
}

// RankTable writes a plan as the HCCL rank table that RANK_TABLE_FILE names.
func RankTable(w io.Writer, p api.Plan) error {
	servers := make([]TableServer, len(p.Nodes))
	for i, n := range p.Nodes {
		servers[i] = NewTableServer(n)
	}
	return WriteRankTable(w, p.Job, servers)
}

// NewTableServer has one entry for each of a node's ranks: its first device, by
// physical id if it has one and else by index, or on the CPU its local rank.
func NewTableServer(n api.PlanNode) TableServer {
	if n.Ranks < 1 || len(n.Devices)%n.Ranks != 0 {
		return TableServer{invalid: fmt.Errorf("the plan gives node %q %d devices for %d ranks: each rank must have the same number", n.Name, len(n.Devices), n.Ranks)}
	}
	server := TableServer{ID: n.Name, HostIP: n.Address, Devices: make([]tableDevice, n.Ranks)}
	if len(n.Devices) > 0 && !slices.ContainsFunc(n.Devices, func(d device.Info) bool { return d.SuperDeviceID == "" }) {
		server.pod, server.inPod = n.Devices[0].SuperPod, true
	}
	for local := range n.Ranks {
		d := device.Info{Index: local}
		if len(n.Devices) > 0 {
			d = n.Devices[local*(len(n.Devices)/n.Ranks)]
		}
		id := d.Index
		if d.PhysicalID != nil {
			id = *d.PhysicalID
		}
		if d.IP == "" && d.Vendor == device.Ascend && !d.Simulated && server.unaddressed == nil {
			server.unaddressed = fmt.Errorf("chip %d of node %q has no device_ip, which a rank table needs across servers: "+
				"set it with hccn_tool, so that /etc/hccn.conf has address_%d, and restart the node's agent", id, n.Name, id)
		}
		server.Devices[local] = tableDevice{ID: id, SuperID: d.SuperDeviceID, IP: d.IP, Rank: n.FirstRank + local}
	}
	return server
}

// WriteRankTable writes a job's rank table, in which every scalar is a string, and may change servers.
// Across servers that are not of one SuperPoD, every real Ascend chip must have an address. On bad input it writes nothing.
func WriteRankTable(w io.Writer, job string, servers []TableServer) error {
	if len(servers) == 0 {
		return fmt.Errorf("job %q has no nodes yet: wait until it has formed", job)
	}
	inPods := !slices.ContainsFunc(servers, func(s TableServer) bool { return !s.inPod })
	// Within one SuperPoD the chips reach each other without their network cards.
	needIPs := len(servers) > 1 && (!inPods || slices.ContainsFunc(servers, func(s TableServer) bool { return s.pod != servers[0].pod }))
	for _, server := range servers {
		if server.invalid != nil || needIPs && server.unaddressed != nil {
			return cmp.Or(server.invalid, server.unaddressed)
		}
	}
	version, pods := "1.0", []tablePod(nil)
	if inPods {
		version, pods = "1.2", groupByPod(servers)
	}

	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, "{\n  \"status\": \"completed\",\n  \"version\": %q,\n  \"server_count\": \"%d\",\n  \"server_list\": [", version, len(servers))
	separator := ""
	for _, server := range servers {
		for i := 0; !inPods && i < len(server.Devices); i++ {
			server.Devices[i].SuperID = ""
		}
		fmt.Fprintf(out, "%s\n    %s", separator, indented(server, "    "))
		separator = ","
	}
	fmt.Fprint(out, "\n  ]")
	if inPods {
		fmt.Fprintf(out, ",\n  \"super_pod_list\": %s", indented(pods, "  "))
	}
	fmt.Fprint(out, "\n}\n")
	return out.Flush()
}

func indented(v any, prefix string) []byte {
	text, _ := json.MarshalIndent(v, prefix, "  ") // strings and numbers always encode
	return text
}

// groupByPod lists the SuperPoDs, and puts each one's servers together, as version 1.2 demands.
func groupByPod(servers []TableServer) (pods []tablePod) {
	place := map[string]int{}
	for _, server := range servers {
		if _, listed := place[server.pod]; !listed {
			place[server.pod], pods = len(pods), append(pods, tablePod{ID: server.pod})
		}
		pod := &pods[place[server.pod]]
		pod.Servers = append(pod.Servers, podServer{server.ID})
	}
	slices.SortStableFunc(servers, func(a, b TableServer) int { return place[a.pod] - place[b.pod] })
	return pods
}
