package api

import (
	"fmt"
	"strings"
	"time"
)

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
