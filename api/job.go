package api

import (
	"time"
)

// JobState is where a job stands.
type JobState string

// The states of a job.
const (
	Waiting   JobState = "waiting"
	Running   JobState = "running"
	Degraded  JobState = "degraded"
	Succeeded JobState = "succeeded"
	Failed    JobState = "failed"
)

// Over reports whether a job in this state will never run again.
func (s JobState) Over() bool { return s == Succeeded || s == Failed }

// Job is a job's status.
type Job struct {
	Name   string   `json:"name"`
	UID    string   `json:"uid"`
	State  JobState `json:"state"`
	Reason string   `json:"reason"`
	// Generation is 0 until the job has formed.
	Generation int64 `json:"generation"`
	WorldSize  int   `json:"world_size"`
	Nodes      int   `json:"nodes"`
	// Restarts counts the generations that a worker's failure has cost.
	Restarts int       `json:"restarts"`
	Created  time.Time `json:"created"`
	// Launched marks a job that belongs to `coordctl run`.
	Launched bool    `json:"launched,omitempty"`
	Spec     JobSpec `json:"spec"`
	// Revision rises whenever the state, reason, generation or spares change.
	Revision int64 `json:"revision"`
	// Arrived is the hostlist of the nodes that are ready for a job that has yet to form.
	Arrived string `json:"arrived,omitempty"`
	// Unfit is the hostlist of such a job's launchers that have come, but can have no ranks. Reason says why.
	Unfit  string   `json:"unfit,omitempty"`
	Spares []string `json:"spares,omitempty"`
	// Failure is the earliest error in the latest generation that had one.
	Failure *Failure `json:"failure,omitempty"`
	// RestartAt is set while a job that keeps failing waits before its next generation.
	RestartAt time.Time `json:"restart_at,omitzero"`
	// Commands is what the launchers of a job of `coordctl run` run, one for each program.
	Commands []Command `json:"commands,omitempty"`
	// Stall is set while no rank advances, and Slow lists the ranks that keep holding the others up.
	Stall *Stall     `json:"stall,omitempty"`
	Slow  []SlowRank `json:"slow,omitempty"`
	// Faulted is the latest generation that a node's fault has ended.
	Faulted int64 `json:"faulted_generation,omitempty"`
	// Timing is the latest generation's. It is filled in as that starts, with no change of Revision.
	Timing Timing `json:"timing,omitzero"`

	// The rest is given for one job, but not in a list or to a request that waits.

	// Unfetched names, in ranges such as "3,8-15", the ranks that have not fetched their assignment.
	Unfetched string     `json:"unfetched,omitempty"`
	Locality  []Locality `json:"locality,omitempty"`
	// Unprotected is the hostlist of the members that have never reached their peers,
	// and so could not tell that they were cut off, and pause their workers.
	Unprotected string `json:"unprotected,omitempty"`
}

// Command describes what a launcher runs, so that two can be compared. Nothing ever runs it.
type Command struct {
	// Line is the command as a shell would take it, cut short if it is long.
	Line string `json:"line"`
	// Digest is equal for two commands only if every argument is.
	Digest string `json:"digest"`
	// Program names the script, module or executable, without its folder.
	Program string `json:"program"`
	// Varies is set where the job's members give the program different arguments.
	Varies bool `json:"varies,omitempty"`
}
