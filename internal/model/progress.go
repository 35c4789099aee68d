package model

import (
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// The topics on which a supervisor speaks of its workers. None of it is stored.
const (
	// TopicProgress is a Progress, which the leader is sent without asking.
	TopicProgress = "progress"
	// TopicStacks takes a StacksQuestion, and is answered with a list of RankStack.
	TopicStacks = "stacks"
	// TopicGroups is answered with a list of ProcessGroup.
	TopicGroups = "groups"
)

// QuietAfter is for how long none of a node's ranks must advance before it says what they are doing.
const QuietAfter = 2 * time.Second

// Progress is how one node's ranks are getting on. Each replaces the one before.
type Progress struct {
	Generation int64 `json:"generation"`
	// Within is how soon the next will be sent.
	Within time.Duration `json:"within"`
	// Quiet is for how long none of the ranks has advanced. It is 0 until that is QuietAfter.
	Quiet time.Duration `json:"quiet,omitempty"`
	// Longest is the longest such pause that the node has seen in this job.
	Longest time.Duration `json:"longest,omitempty"`
	// HangTimeout is the supervisor's --hang-timeout.
	HangTimeout api.HangTimeout `json:"hang_timeout,omitempty"`
	Groups      []ProcessGroup  `json:"groups,omitempty"`
	Ranks       []RankProgress  `json:"ranks"`
}

// ProcessGroup is a group that a worker has built. Name and Members together identify it.
type ProcessGroup struct {
	// Name is PyTorch's, which is mostly a number, and Label the script's description, if it gave one.
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	// Members is as hostlist.Strides writes them, in the order of their ranks in the group.
	Members string `json:"members"`
}

// RankProgress is what one rank is doing.
type RankProgress struct {
	Rank int `json:"rank"`
	// Stage is how far it has got with torch.distributed.
	Stage Stage `json:"stage,omitempty"`
	Pace  Pace  `json:"pace,omitzero"`

	// The rest is given while the node is quiet.

	PID      int      `json:"pid,omitempty"`
	Activity Activity `json:"activity,omitempty"`
	// Doing completes a sentence that starts with the rank.
	Doing string   `json:"doing,omitempty"`
	Stack []string `json:"stack,omitempty"`
	// Operation is the oldest that the rank has entered and not finished.
	Operation *Operation `json:"operation,omitempty"`
	// Finished has the number of the latest collective that it has finished, by index in Groups.
	Finished map[int]int64 `json:"finished,omitempty"`
}

// Stage is how far a worker has got with torch.distributed.
type Stage int

// The stages.
const (
	Unjoined      Stage = iota // it has no process group, or is no Python that can tell
	Joining                    // it is in init_process_group
	Joined                     // it has a process group
	Communicating              // it has issued an operation
	Left                       // it has destroyed its process groups
)

// Activity is how a worker passes a time in which it does not advance.
type Activity string

// The activities.
const (
	Blocked   Activity = "blocked" // its main thread waits for other ranks
	Busy      Activity = "busy"    // it computes, reads or writes
	Debugging Activity = "debugging"
	Still     Activity = "still"
	Stopped   Activity = "stopped" // by a signal, or in uninterruptible sleep
	Exited    Activity = "exited"
)

// Operation is a collective, a send or a receive, or some other wait for ranks.
type Operation struct {
	// Name is such as "all_reduce" or "recv".
	Name string `json:"name"`
	// Sequence numbers a collective in its group, from 1, and Group is then an index in Groups.
	Sequence int64 `json:"sequence,omitempty"`
	Group    int   `json:"group,omitempty"`
	// Shape describes the tensors, where every member must have the same.
	Shape string `json:"shape,omitempty"`
	// Peer is the other side of a send or a receive, if that is known.
	Peer *int `json:"peer,omitempty"`
	// Unusual is set if the rank has always done something else at this point of its earlier steps.
	Unusual bool `json:"unusual,omitempty"`
}

// Pace is how a rank has spent its recent steps.
type Pace struct {
	// Working is the share of its time in which it did not wait for other ranks.
	Working float64 `json:"working"`
	// Windows is how many periods of some seconds that is based on, up to PaceWindows.
	Windows int `json:"windows"`
	// Sends is set once the rank has been seen in a send or a receive, as a pipeline's stages are.
	Sends bool `json:"sends,omitempty"`
}

// PaceWindows is how many windows a Pace looks back over.
const PaceWindows = 7

// StacksQuestion asks for the main thread of every rank, or for every thread of one.
type StacksQuestion struct {
	Rank *int `json:"rank,omitempty"`
}

// RankStack is one rank's part of the answer to a StacksQuestion.
type RankStack struct {
	Rank    int        `json:"rank"`
	Note    string     `json:"note,omitempty"`
	Frames  []string   `json:"frames,omitempty"`
	Threads [][]string `json:"threads,omitempty"`
}
