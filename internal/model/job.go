package model

import (
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Job is what was submitted. It never changes.
type Job struct {
	UID      string      `json:"uid"`
	Spec     api.JobSpec `json:"spec"`
	Launched bool        `json:"launched,omitempty"`
	Created  time.Time   `json:"created"`
	// Reused is set by the store if an earlier job may have had the name.
	Reused bool `json:"reused,omitempty"`
	// Revision is the store's revision of the record.
	Revision int64 `json:"-"`
}

// Head is a job's state, with its reason and its current generation. Only the leader writes it, and a plan exists from
// the moment that a head names it.
type Head struct {
	Job    string       `json:"job"`
	UID    string       `json:"uid"`
	State  api.JobState `json:"state"`
	Reason string       `json:"reason"`
	Outline
	Renews Renewal `json:"renews,omitzero"`
	// Event is the sequence number of the generation's event, which has its timing.
	Event int64 `json:"event,omitempty"`
	// Ended is set once the generation's workers must stop.
	Ended bool `json:"ended,omitempty"`
	// Moving is set if the generation was ended so that ranks could move. Its workers' failures then cost nothing.
	Moving bool `json:"moving,omitempty"`
	// RollCall identifies the open roll call, if there is one, and Cause says what opened it.
	RollCall int64  `json:"roll_call,omitempty"`
	Cause    string `json:"cause,omitempty"`
	// Absent lists the node ranks whose faults have had their roll call.
	Absent []int `json:"absent,omitempty"`
	// Failures counts the generations that workers' failures have cost.
	Failures int          `json:"failures,omitempty"`
	Failure  *api.Failure `json:"failure,omitempty"`
	Spares   []Seat       `json:"spares,omitempty"`
	Arrived  string       `json:"arrived,omitempty"`
	Unfit    string       `json:"unfit,omitempty"`
	Blame    Blame        `json:"blame,omitzero"`
	// StepArrived is set once every launcher of the job's Slurm step has registered.
	StepArrived bool `json:"step_arrived,omitempty"`
	// Pinged is set once every member has answered a ping, so that a new leader
	// knows that no firewall stands in front of them.
	Pinged bool   `json:"pinged,omitempty"`
	Streak Streak `json:"streak,omitzero"`
	// RestartAt is set while the next generation is put off, because the last ones ended quickly.
	RestartAt time.Time `json:"restart_at,omitzero"`
	// Stall, Slow and Faulted are as in api.Job.
	Stall   *api.Stall     `json:"stall,omitempty"`
	Slow    []api.SlowRank `json:"slow,omitempty"`
	Faulted int64          `json:"faulted,omitempty"`
	// Commands is what a further launcher is compared with. See Launcher.Fits.
	Commands []api.Command `json:"commands,omitempty"`
	// Deserted is set once all of the job's launchers have long been silent. A new job may then take its name.
	Deserted bool `json:"deserted,omitempty"`
	// Cluster is the id of the etcd cluster in which the head is known to be
	// the latest. A restored backup has another, and may have lost generations.
	Cluster uint64 `json:"cluster"`
	// Floor is a number that the next generation must exceed.
	Floor   int64     `json:"floor,omitempty"`
	Updated time.Time `json:"updated"`
	// Revision is the store's revision of the record.
	Revision int64 `json:"-"`
}

// Streak counts what has gone wrong since a job last had a generation that lasted.
type Streak struct {
	// Began is when the current generation did, and zero once that is known to have lasted.
	Began time.Time `json:"began,omitzero"`
	// Crashes counts the generations that a worker's failure has ended.
	Crashes int `json:"crashes,omitempty"`
	// Lost lists the node ranks whose nodes have been lost, in order, and
	// Relapses counts the generations that have lost one of those again.
	Lost     []int `json:"lost,omitempty"`
	Relapses int   `json:"relapses,omitempty"`
}

// Fetched lists the local ranks of one node that have had their assignments.
type Fetched struct {
	LocalRanks []int `json:"local_ranks"`
}

// Run is a job's current plan and what its workers have reported of it.
type Run struct {
	Plan *Plan
	// Done holds the ranks that have exited with status 0.
	Done map[int]struct{}
	Stop *Stop
	// Start is what rank 0's supervisor has measured so far.
	Start api.Start
	// Fetched is by node id.
	Fetched map[string]Fetched
}

// Describe returns the status of a job. head may be nil, or another job's.
func (j *Job) Describe(head *Head) api.Job {
	status := api.Job{
		Name: j.Spec.Name, UID: j.UID, Spec: j.Spec, Launched: j.Launched, Created: j.Created,
		State: api.Waiting, Reason: "the leading coordinator has yet to look at it", Revision: j.Revision,
	}
	if head == nil || head.UID != j.UID {
		return status
	}
	status.State, status.Reason, status.Revision = head.State, head.Reason, head.Revision
	status.Generation, status.WorldSize, status.Nodes = head.Generation, head.WorldSize, head.Nodes
	status.Restarts, status.Failure, status.Arrived = head.Failures, head.Failure, head.Arrived
	status.RestartAt, status.Commands, status.Unfit = head.RestartAt, head.Commands, head.Unfit
	status.Stall, status.Slow, status.Faulted = head.Stall, head.Slow, head.Faulted
	for _, spare := range head.Spares {
		status.Spares = append(status.Spares, NodeName(spare.Node))
	}
	return status
}
