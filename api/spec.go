package api

import (
	"fmt"
	"time"

	"github.com/rankcoord/rankcoord/groups"
)

// JobSpec is what a user asks for. Only Name and a size, which is either Nodes
// or MinNodes and MaxNodes, are required.
type JobSpec struct {
	Name     string `json:"name"`
	Nodes    int    `json:"nodes,omitempty"`
	MinNodes int    `json:"min_nodes,omitempty"`
	MaxNodes int    `json:"max_nodes,omitempty"`
	// LastCall is how long an elastic job that could form or grow waits for more nodes.
	LastCall *Duration `json:"last_call,omitempty"`
	// Spares is the number of nodes to hold for the job, if there are any.
	Spares int `json:"spares,omitempty"`
	// ProcsPerNode, when zero, is one for each device, failed or not, or 1 on the CPU.
	ProcsPerNode   int `json:"procs_per_node,omitempty"`
	DevicesPerProc int `json:"devices_per_proc,omitempty"`
	// Device is "auto", a kind, or a kind with indices such as "gpu:0,1".
	Device    string    `json:"device,omitempty"`
	DeviceIDs DeviceIDs `json:"device_ids,omitempty"`
	// AllowBusy lets the job take devices that another program is using.
	AllowBusy bool   `json:"allow_busy,omitempty"`
	Select    Select `json:"select,omitzero"`
	groups.Layout
	// KeepWithin maps a kind of group to what each such group must stay inside:
	// "node", "nvlink", or a switch tier from "tier0", the nearest, upward.
	KeepWithin map[string]string `json:"keep_within,omitempty"`
	Framework  Framework         `json:"framework,omitempty"`
	// Role is the workers' ROLE_NAME.
	Role string `json:"role,omitempty"`
	// MaxRestarts, when nil, sets no limit.
	MaxRestarts *int              `json:"max_restarts,omitempty"`
	HangTimeout HangTimeout       `json:"hang_timeout,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
}

// Size returns the fewest and the most nodes that the job runs on.
func (s *JobSpec) Size() (fewest, most int) {
	if s.Nodes > 0 {
		return s.Nodes, s.Nodes
	}
	return s.MinNodes, s.MaxNodes
}

// Select narrows the nodes that a job may use. A node must match all of it.
type Select struct {
	// Names is a Slurm hostlist, such as "gpu[01-08]".
	Names  string            `json:"names,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
}

// Framework decides which variables a worker's environment has.
type Framework string

// The frameworks.
const (
	Torch     Framework = "torch"
	Paddle    Framework = "paddle"
	MindSpore Framework = "mindspore"
	JAX       Framework = "jax"
)

// DeviceIDs is how a worker's mask names its devices.
type DeviceIDs string

// The ways to name devices. Only UUIDs hold inside a container.
const (
	ByIndex DeviceIDs = "index"
	ByUUID  DeviceIDs = "uuid"
)

// Duration is a time.Duration that JSON carries as text, such as "10s".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration such as 10s", text)
	}
	*d = Duration(parsed)
	return nil
}
