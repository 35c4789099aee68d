package model

import (
	"fmt"
	"sort"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Outline is what every node knows of a generation. Its size does not depend on the job's.
type Outline struct {
	Generation int64       `json:"generation,omitempty"`
	WorldSize  int         `json:"world_size,omitempty"`
	Nodes      int         `json:"nodes,omitempty"`
	Kind       device.Kind `json:"kind,omitempty"`
	MasterAddr string      `json:"master_addr,omitempty"`
	MasterPort int         `json:"master_port,omitempty"`
	Restarts   int         `json:"restarts,omitempty"`
}

// Seat is one node's place in a plan.
type Seat struct {
	Node  string `json:"node"`
	Offer string `json:"offer"`
	First int    `json:"first"`
	Ranks int    `json:"ranks"`
	// RoleFirst and RoleRanks count only the ranks that have this node's role. They are 0 where all have one role.
	RoleFirst int `json:"role_first,omitempty"`
	RoleRanks int `json:"role_ranks,omitempty"`
	// Devices are positions in the offer's list, in local-rank order. If there are fewer than Ranks, the ranks take them in turn.
	Devices []int `json:"devices,omitempty"`
	// Visible are the further devices that a launcher's workers see, after their own. The job does not hold them.
	Visible []int `json:"visible,omitempty"`
	// Ports has one for each rank, where the framework needs that.
	Ports []int `json:"ports,omitempty"`
}

// DevicesIn returns the seat's devices as its offer describes them.
func (s Seat) DevicesIn(offer *Offer) []device.Info {
	devices := make([]device.Info, len(s.Devices))
	for i, position := range s.Devices {
		devices[i] = offer.Devices[position]
	}
	return devices
}

// Plan lists a generation's seats by node rank. It never changes.
type Plan struct {
	Seats []Seat
	index map[string]int
}

// NewPlan checks that the seats hold consecutive ranks from 0, each on a node of its own.
func NewPlan(seats []Seat) (*Plan, error) {
	plan := &Plan{Seats: seats, index: make(map[string]int, len(seats))}
	next := 0
	for i, seat := range seats {
		if _, repeated := plan.index[seat.Node]; repeated {
			return nil, fmt.Errorf("the plan has node %s twice", seat.Node)
		}
		if seat.First != next || seat.Ranks < 1 {
			return nil, fmt.Errorf("the plan gives %s %d ranks from %d, where rank %d is next", seat.Node, seat.Ranks, seat.First, next)
		}
		plan.index[seat.Node] = i
		next += seat.Ranks
	}
	return plan, nil
}

// NodeRank returns the place of a node in the plan, which may be nil.
func (p *Plan) NodeRank(node string) (int, bool) {
	if p == nil {
		return 0, false
	}
	i, ok := p.index[node]
	return i, ok
}

// Holder returns the node rank of the seat that holds a rank of the plan.
func (p *Plan) Holder(rank int) int {
	return sort.Search(len(p.Seats), func(i int) bool { return p.Seats[i].First > rank }) - 1
}

// DefaultRole is the workers' ROLE_NAME in a job that gives none.
const DefaultRole = "default"

// Terms is the part of a job's spec that shapes its workers' groups and environments.
type Terms struct {
	groups.Layout
	Framework   api.Framework     `json:"framework"`
	DeviceIDs   api.DeviceIDs     `json:"device_ids"`
	Role        string            `json:"role,omitempty"`
	MaxRestarts *int              `json:"max_restarts,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
}

// TermsOf picks the terms out of a spec.
func TermsOf(spec *api.JobSpec) *Terms {
	return &Terms{
		Layout: spec.Layout, Framework: spec.Framework, DeviceIDs: spec.DeviceIDs,
		Role: spec.Role, MaxRestarts: spec.MaxRestarts, Env: spec.Env,
	}
}

// Share is all that one agent is told of one job. It is written only after the
// head that it copies, so whatever an agent receives has been committed.
type Share struct {
	Job string `json:"job"`
	UID string `json:"uid"`
	// First is set if no earlier job is known to have had the name. See etcdstore.Store.Identify.
	First bool `json:"first,omitempty"`
	Outline
	NodeRank int  `json:"node_rank"`
	Seat     Seat `json:"seat"`
	Pool     Pool `json:"pool,omitzero"`
	// Terms is left out when it is large; the agent then reads the job.
	Terms    *Terms `json:"terms,omitempty"`
	Ended    bool   `json:"ended,omitempty"`
	RollCall int64  `json:"roll_call,omitempty"`
	// Released says that the node is out of the job. The devices stay claimed
	// until the agent has probed them anew and deleted the share.
	Released bool `json:"released,omitempty"`
	// Revision is the store's revision of the record.
	Revision int64 `json:"-"`
}
