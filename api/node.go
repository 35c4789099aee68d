package api

import "github.com/rankcoord/rankcoord/probe/device"

// NodeState is what a node's lease and gossip, taken together, say of it.
type NodeState string

// The states of a node. Only a ready node is given new ranks.
const (
	Ready    NodeState = "ready"
	Suspect  NodeState = "suspect"  // holds its lease, but is silent over gossip
	Detached NodeState = "detached" // has lost its lease, but is not known to be dead
	Lost     NodeState = "lost"
)

// Node is one agent's offer and the coordinator's view of it.
type Node struct {
	Name    string    `json:"name"`
	State   NodeState `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	Address string    `json:"address"`
	BootID  string    `json:"boot_id"`
	Version string    `json:"version"`
	Drained bool      `json:"drained,omitempty"`
	// DrainReason is what was given with the drain, if anything.
	DrainReason string `json:"drain_reason,omitempty"`
	// HeldOut marks a node that gets no ranks for a while, and HeldOutReason says why.
	HeldOut       bool   `json:"held_out,omitempty"`
	HeldOutReason string `json:"held_out_reason,omitempty"`
	// Unfit says why the node itself wants no ranks: its health check fails, or a worker cannot be killed.
	Unfit string `json:"unfit,omitempty"`
	// LeaseOnly marks a node that gossip has never reached, so that its lease decides alone.
	LeaseOnly bool `json:"lease_only,omitempty"`
	// Launcher names the job of a node that `coordctl run` registered.
	Launcher string `json:"launcher,omitempty"`
	// Jobs names the jobs that have ranks here.
	Jobs    []string      `json:"jobs,omitempty"`
	Cores   int           `json:"cores"`
	Devices []NodeDevice  `json:"devices"`
	Prefer  []device.Kind `json:"prefer,omitempty"`
	// ProbeFailure says why the node cannot tell which accelerators it has, if it cannot.
	ProbeFailure string `json:"probe_failure,omitempty"`
	// Notes say which probes are failing, or why the node has no accelerator.
	Notes  []string          `json:"notes,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Topology lists the switches above the node, the top one first.
	Topology     []string `json:"topology,omitempty"`
	NVLinkDomain string   `json:"nvlink_domain,omitempty"`
}

// NodeDevice is one of a node's accelerators.
type NodeDevice struct {
	device.Info
	Health device.Health `json:"health"`
	// Usable is whether a new job could have the device.
	Usable bool   `json:"usable"`
	Reason string `json:"reason,omitempty"`
	// Job names the job that holds the device.
	Job string `json:"job,omitempty"`
}

// Cluster is what an agent or a launcher needs to know before it registers.
type Cluster struct {
	// StoreID is made when the store is, and survives backups.
	StoreID string `json:"store_id"`
	Format  int    `json:"format"`
	Version string `json:"version"`
	// Protocol is the coordinator's. It is 0 for those that had none.
	Protocol int `json:"protocol,omitempty"`
	// Leader is the name of the leading coordinator, if there is one.
	Leader         string   `json:"leader"`
	FailureTimeout Duration `json:"failure_timeout"`
	Etcd           Etcd     `json:"etcd"`
	// Gossip lists the addresses at which the coordinators gossip.
	Gossip []string `json:"gossip"`
}

// Etcd says where a cluster's store is.
type Etcd struct {
	Endpoints []string `json:"endpoints"`
	Prefix    string   `json:"prefix"`
	// Embedded is whether the coordinators run it, so that the cluster's secret opens it.
	Embedded bool `json:"embedded"`
}
