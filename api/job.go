package api

import (
	"fmt"
	"strings"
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

// MaxOutputBytes is as much of an Exit's Output as is kept.
const MaxOutputBytes = 8 << 10

// Exit reports the end of a worker.
type Exit struct {
	Generation int64 `json:"generation"`
	Rank       int   `json:"rank"`
	// Status is the exit status, or 128 plus the number of the signal that killed the worker.
	Status int    `json:"status"`
	Signal string `json:"signal,omitempty"`
	// Output is the worker's traceback or last lines. Only its last MaxOutputBytes are kept.
	Output string `json:"output,omitempty"`
	// Log is the end of both of the worker's streams. Of the failures, only a PastFailure has it.
	Log string `json:"log,omitempty"`
	// Time is when the worker's error came to light, which may be long before it exited.
	Time time.Time `json:"time,omitzero"`
	// PeerLost marks an error that only tells of another worker's going, such as a closed connection.
	PeerLost bool `json:"peer_lost,omitempty"`
	// OutOfMemory is set if the kernel's out-of-memory killer ended the worker.
	OutOfMemory bool `json:"out_of_memory,omitempty"`
	// Hang is set if the worker did not fail but held the others up, and says how.
	Hang string `json:"hang,omitempty"`
	// Leaving is set if the worker has not ended yet, but its supervisor has been told to stop. That is no failure.
	Leaving bool `json:"leaving,omitempty"`
}

// Precedes reports whether e, rather than other, is to blame for their generation's end.
// The nodes' clocks may differ by more than a cause precedes its effects, so time
// decides only between errors of the same kind.
func (e Exit) Precedes(other Exit) bool {
	if e.PeerLost != other.PeerLost {
		return other.PeerLost
	}
	return !e.Time.IsZero() && e.Time.Before(other.Time)
}

// LastLine returns the last line of Output that is not blank, which in a traceback names the exception.
func (e Exit) LastLine() string {
	output := strings.TrimSpace(e.Output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}

// Failure is an Exit that ended a generation.
type Failure struct {
	Exit
	Node string `json:"node"`
}

// String says who failed and how, on one line.
func (f Failure) String() string {
	switch {
	case f.Hang != "":
		return f.Hang
	case f.OutOfMemory:
		return fmt.Sprintf("rank %d on %s was killed by the kernel's out-of-memory killer", f.Rank, f.Node)
	case f.Signal != "":
		return fmt.Sprintf("rank %d on %s was killed by %s", f.Rank, f.Node, f.Signal)
	default:
		return fmt.Sprintf("rank %d on %s exited with status %d", f.Rank, f.Node, f.Status)
	}
}

// Locality says how well the groups of one kind sit on the network.
type Locality struct {
	Kind   string `json:"kind"`
	Groups int    `json:"groups"`
	// InNode, InDomain and Crossing add up to Groups. A domain is the nearest
	// thing above a node: its NVLink domain if it has one, else its leaf switch.
	InNode   int `json:"in_node"`
	InDomain int `json:"in_domain"`
	Crossing int `json:"crossing"`
	// Tiers counts, nearest tier first, the groups that span more than one of its units.
	Tiers []TierCrossing `json:"tiers,omitempty"`
}

// TierCrossing counts the groups that leave a "node", an "nvlink" domain or a switch of "tierN".
type TierCrossing struct {
	Tier     string `json:"tier"`
	Crossing int    `json:"crossing"`
}

// Event is one entry in the history of what changed, and why.
type Event struct {
	// Sequence rises from one event to the next.
	Sequence   int64     `json:"sequence"`
	Time       time.Time `json:"time"`
	Type       EventType `json:"type"`
	Job        string    `json:"job,omitempty"`
	UID        string    `json:"uid,omitempty"`
	Generation int64     `json:"generation,omitempty"`
	// Nodes is the hostlist of the nodes concerned.
	Nodes   string `json:"nodes,omitempty"`
	Message string `json:"message"`
	// Timing is on a generation's event, and is filled in as the generation starts.
	Timing Timing `json:"timing,omitzero"`
}

// EventType says what an Event is about. Later versions may add more.
type EventType string

// The types of event.
const (
	EventGeneration EventType = "generation" // a new plan was published
	EventRollCall   EventType = "roll_call"  // a fault opened a roll call
	EventJob        EventType = "job"        // a job appeared, changed state or was deleted
	EventNode       EventType = "node"       // nodes changed state
	EventStall      EventType = "stall"      // no rank advances, or the ranks advance again
	EventSlow       EventType = "slow"       // ranks hold the others up, or keep up again
)
