package workerenv

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// rankTable is version 1.0 of HCCL's rank table, in which every scalar is a string.
type rankTable struct {
	Status      string        `json:"status"`
	Version     string        `json:"version"`
	ServerCount int           `json:"server_count,string"`
	Servers     []tableServer `json:"server_list"`
}

type tableServer struct {
	ID      string        `json:"server_id"`
	HostIP  string        `json:"host_ip"`
	Devices []tableDevice `json:"device"`
}

type tableDevice struct {
	ID   int    `json:"device_id,string"`
	IP   string `json:"device_ip,omitempty"`
	Rank int    `json:"rank_id,string"`
}

// RankTable writes a plan as the HCCL rank table that RANK_TABLE_FILE names,
// with one entry for each rank: its first device, by physical id if it has one
// and else by index, or on the CPU its local rank. Across servers every real
// Ascend chip must have an address. On bad input it writes nothing.
func RankTable(w io.Writer, p api.Plan) error {
	if len(p.Nodes) == 0 {
		return fmt.Errorf("job %q has no nodes yet: wait until it has formed", p.Job)
	}
	table := rankTable{Status: "completed", Version: "1.0", ServerCount: len(p.Nodes)}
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
			if d.IP == "" && d.Vendor == device.Ascend && !d.Simulated && len(p.Nodes) > 1 {
				return fmt.Errorf("chip %d of node %q has no device_ip, which a rank table needs across servers: "+
					"set it with hccn_tool, so that /etc/hccn.conf has address_%d, and restart the node's agent", id, n.Name, id)
			}
			server.Devices = append(server.Devices, tableDevice{id, d.IP, n.FirstRank + local})
		}
		table.Servers = append(table.Servers, server)
	}
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(table)
}
