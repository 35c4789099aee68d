package model

import (
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Offer is what a node has to give. It never changes: an agent with something
// else to offer writes another. Plans name offers by their hashes, which keeps
// plans small and gives a generation the same content for ever.
type Offer struct {
	Name   string `json:"name"`
	BootID string `json:"boot_id"`
	// Launcher is set on a node that serves one job only.
	Launcher *Launcher `json:"launcher,omitempty"`
	Version  string    `json:"version"`

	Address   string `json:"address"`
	Interface string `json:"interface,omitempty"`
	Gossip    string `json:"gossip,omitempty"`
	// Provisional marks an address that serves only this machine, or is a guess.
	// The node replaces it once it sees an offer that is not provisional.
	Provisional bool `json:"provisional,omitempty"`
	// AgentURL is where the node's own workers reach the agent.
	AgentURL string `json:"agent_url"`
	// FilesDir is where the agent writes files for its workers.
	FilesDir string `json:"files_dir,omitempty"`

	Cores   int           `json:"cores"`
	Devices []device.Info `json:"devices,omitempty"`
	Prefer  []device.Kind `json:"prefer,omitempty"`

	Labels   map[string]string `json:"labels,omitempty"`
	Topology []string          `json:"topology,omitempty"`
	NVLink   string            `json:"nvlink,omitempty"`
}

// NodeID is the key of the node's records. A launcher's name need only be
// unique within its job.
func (o *Offer) NodeID() string {
	if o.Launcher != nil {
		return LauncherID(o.Name, o.Launcher.UID)
	}
	return o.Name
}

// LauncherID is the node id of the launcher with a name in the job with a uid.
func LauncherID(name, uid string) string { return name + "@" + uid }

// NodeName returns the name in a node's id.
func NodeName(id string) string {
	name, _, _ := strings.Cut(id, "@")
	return name
}

// Life changes exactly when the node's workers cannot have survived: at a new
// boot, or with a new launcher.
func (o *Offer) Life() string {
	if o.Launcher != nil {
		return o.Launcher.Process
	}
	return o.BootID
}

// LauncherPrefix goes before a launcher's Process in its gossip name.
const LauncherPrefix = "launcher:"

// GossipName is the name by which the node answers over gossip.
func (o *Offer) GossipName() string {
	if o.Launcher != nil {
		return LauncherPrefix + o.Launcher.Process
	}
	return o.Name
}

// Status is what an agent says of itself now. Only that agent writes it.
type Status struct {
	Offer      string      `json:"offer"`
	Conditions []Condition `json:"conditions,omitempty"`
	Notes      []string    `json:"notes,omitempty"`
	// Blind says why the node cannot tell which accelerators it has, if it cannot.
	Blind string `json:"blind,omitempty"`
	// Unfit says why the node must have no ranks at all, if it must not.
	Unfit string `json:"unfit,omitempty"`
	// AnswersWithin is how long its workers' grace and its health check may keep a roll call waiting, if that is over RollCallLimit.
	AnswersWithin time.Duration `json:"answers_within,omitempty"`
	// Ports are held open for plans to use.
	Ports []Port `json:"ports,omitempty"`
	// Answers maps a job's uid to the roll call that this status answers.
	Answers map[string]int64 `json:"answers,omitempty"`
	// Ended lists the jobs among those whose generation the agent has seen end, though its share says otherwise.
	Ended []string `json:"ended,omitempty"`
	// Ahead maps a job's uid to a generation that the agent has seen and its
	// share has not reached, as happens after a backup is restored.
	Ahead map[string]int64 `json:"ahead,omitempty"`
	// Supervised is set once the agent has had a supervisor, and so can tell when workers are gone. It then watches its jobs' heads.
	Supervised bool `json:"supervised,omitempty"`
	// Unprotected lists, by uid, the jobs in which the node has never reached its peers.
	Unprotected []string `json:"unprotected,omitempty"`
	// Left is set by a launcher that has stopped its workers and is ending.
	Left bool `json:"left,omitempty"`
}

// RollCallLimit is how long a roll call waits for a member that is alive, unless that has asked for more.
const RollCallLimit = 90 * time.Second

// Condition describes a device that is not free, or that is free with a warning as its reason.
type Condition struct {
	// Device is a position in the offer's list.
	Device int           `json:"device"`
	Health device.Health `json:"health"`
	Reason string        `json:"reason,omitempty"`
}

// Condition returns the state of the device at a position in the offer.
func (s *Status) Condition(position int) Condition {
	for _, c := range s.Conditions {
		if c.Device == position {
			return c
		}
	}
	return Condition{Device: position, Health: device.Free}
}

// Port is a port that an agent keeps open. If the agent opens the same number again, it has a new Token.
type Port struct {
	Number int    `json:"number"`
	Token  uint32 `json:"token"`
}

// PortOrders is the leader's word on a node's ports.
type PortOrders struct {
	// Spent lists the tokens of the ports that have become master ports.
	Spent []uint32 `json:"spent,omitempty"`
	// Extra is how many ports to hold for single ranks, beside those for masters.
	Extra int `json:"extra,omitempty"`
}

// Verdict is the leader's latest judgement of a node. None is stored for a
// node about which there is nothing to say.
type Verdict struct {
	// State is empty for a ready node.
	State     api.NodeState `json:"state,omitempty"`
	Reason    string        `json:"reason,omitempty"`
	LeaseOnly bool          `json:"lease_only,omitempty"`
	Drained   bool          `json:"drained,omitempty"`
	Faults    string        `json:"faults,omitempty"`
	// Losses counts the times that the node was lost with no long calm between them.
	Losses    int       `json:"losses,omitempty"`
	LastLoss  time.Time `json:"last_loss,omitzero"`
	HeldUntil time.Time `json:"held_until,omitzero"`
	// DrainReason is kept so that a new one is news.
	DrainReason string `json:"drain_reason,omitempty"`
	Unfit       string `json:"unfit,omitempty"`
	// Blamed is set while the node is held out for its workers' failures. BlamedAt, the
	// time of that Eviction, stays afterwards, so that it is not acted on again.
	Blamed   string    `json:"blamed,omitempty"`
	BlamedAt time.Time `json:"blamed_at,omitzero"`
	// Undrained is the Node.Undrained for which losses were last forgiven.
	Undrained int64 `json:"undrained,omitempty"`
}

// Node gathers the records that the store has of one node.
type Node struct {
	ID string
	// Status is nil if the node has been forgotten, or is only named by a drain.
	Status         *Status
	StatusRevision int64
	// Alive is whether the node's lease is held.
	Alive bool
	// Registration rises each time that the agent registers.
	Registration int64
	// Drained is whether a drain is recorded under this id. State.Drained says whether the node is out of service.
	Drained     bool
	DrainReason string
	// Undrained is the revision of the latest undrain, which the leader answers by forgiving the node's losses.
	Undrained int64
	Verdict   Verdict
	Orders    PortOrders
	// Shares is the node's inbox, by job uid.
	Shares map[string]*Share
}
