package model

import (
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Launcher is the part of an Offer that binds it to a job.
type Launcher struct {
	Job string `json:"job"`
	UID string `json:"uid"`
	// Process tells this launcher from an earlier one of the same name.
	Process  string `json:"process"`
	Procs    int    `json:"procs,omitempty"`
	NodeRank *int   `json:"node_rank,omitempty"`
	NodeSettings
	// Machine is the node's name as it was given, if it had to register with a suffix.
	Machine string `json:"machine,omitempty"`
	// Deadline is when the launcher gives up on a job that has not formed, by its own clock.
	Deadline time.Time `json:"deadline,omitzero"`

	Command api.Command `json:"command,omitzero"`
	// Anonymous marks a launcher that was given neither a name for its job nor a
	// node rank. Only its command can show that it belongs with the others.
	Anonymous bool `json:"anonymous,omitempty"`
}

// NodeSettings are the settings in which the launchers of one job may differ, as torchrun's do.
type NodeSettings struct {
	// Role, if set, takes the place of the job's.
	Role string `json:"role,omitempty"`
	// PreferredRank is a node rank that counts only if the job's launchers all prefer different ones.
	PreferredRank *int `json:"preferred_rank,omitempty"`
	// StepNodes is the number of nodes in the launcher's Slurm step, or 0 outside one.
	StepNodes int `json:"step_nodes,omitempty"`
	// SharedDevices, if not 0, is how many devices the workers share, for want of one each.
	SharedDevices int `json:"shared_devices,omitempty"`
	// VirtualLocalRank shows each worker its own devices alone, and gives it the LOCAL_RANK 0.
	VirtualLocalRank bool `json:"virtual_local_rank,omitempty"`
}

// Settings returns a launcher's own, and the zero value for a daemon's nil Launcher.
func (l *Launcher) Settings() NodeSettings {
	if l == nil {
		return NodeSettings{}
	}
	return l.NodeSettings
}

// Fits reports whether a launcher that has no ranks in a job may be given some.
// The leader bars one that does not fit, and the launcher itself then leaves.
//
// Until the job forms, its Commands hold that of its first launcher, which only
// anonymous launchers must match: the others may have arguments of their own.
// From then on they hold the members'. A spare will exit 0 if the job succeeds,
// so it must run what they run, or their program where their arguments differ.
// A launcher of an earlier release sends no command, and is taken on trust.
func (l *Launcher) Fits(job *api.Job) bool {
	if len(job.Commands) == 0 || l.Command.Digest == "" || job.Generation == 0 && !l.Anonymous {
		return true
	}
	_, most := job.Spec.Size()
	joinsAsMember := job.Nodes < most && !job.State.Over() // an elastic job will grow by it
	return slices.ContainsFunc(job.Commands, func(c api.Command) bool {
		return c.Digest == l.Command.Digest || !l.Anonymous && c.Program == l.Command.Program && (c.Varies || joinsAsMember)
	})
}

// Machine returns the name that the node was given, without any suffix that it had to register with.
func (o *Offer) Machine() string {
	if o.Launcher != nil && o.Launcher.Machine != "" {
		return o.Launcher.Machine
	}
	return o.Name
}
