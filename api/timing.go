package api

import (
	"fmt"
	"strings"
	"time"
)

// Timing says where the time went between a fault and the next generation's
// first collective. The spans are in seconds and follow one another.
//
// The leader knows the first three when it publishes the generation; they are 0
// where no fault came before it. Rank 0's supervisor adds the rest.
type Timing struct {
	// Noticing is from the fault until the leader knew of it. A worker's failure
	// is dated by its own node, so this span alone needs the clocks to agree.
	// A lost node's fault is dated from its last lease renewal or its first unanswered
	// ping, whichever came first. So for a node that was found only when a peer's
	// worker failed, or by a leader that has just taken over, it can be too short.
	Noticing float64 `json:"noticing"`
	// Stopping is until the old workers were gone, and their nodes had answered the roll call.
	Stopping float64 `json:"stopping"`
	// Planning is until the plan was published. It includes any wait for nodes, or between restarts.
	Planning float64 `json:"planning"`
	// Starting is until rank 0's node had its workers running. It is 0 until that is known.
	Starting float64 `json:"starting,omitempty"`
	// FirstCollective is until they had all issued a collective. It stays 0 for workers without PyTorch.
	FirstCollective float64 `json:"first_collective,omitempty"`
	// Warm is whether those workers came from standbys. It is known with Starting.
	Warm bool `json:"warm"`
}

// Start is the part of a generation's Timing that rank 0's supervisor measures.
type Start struct {
	// Stopping is for how long the assignments waited for the node's old workers to go.
	Stopping        time.Duration `json:"stopping,omitempty"`
	Starting        time.Duration `json:"starting"`
	FirstCollective time.Duration `json:"first_collective,omitempty"`
	Warm            bool          `json:"warm,omitempty"`
}

// With adds a supervisor's measurements to the leader's, in place of any that it had before.
func (t Timing) With(s Start) Timing {
	if s.Starting <= 0 {
		return t
	}
	if t.Starting == 0 {
		t.Stopping += s.Stopping.Seconds()
	}
	t.Starting, t.FirstCollective, t.Warm = s.Starting.Seconds(), s.FirstCollective.Seconds(), s.Warm
	return t
}

// Span is one step of a Timing.
type Span struct {
	// Name is the field's in JSON.
	Name    string
	Seconds float64
}

// Spans lists, in order, the steps that have been measured.
func (t Timing) Spans() (spans []Span) {
	for _, span := range []Span{
		{"noticing", t.Noticing}, {"stopping", t.Stopping}, {"planning", t.Planning},
		{"starting", t.Starting}, {"first_collective", t.FirstCollective},
	} {
		if span.Seconds > 0 {
			spans = append(spans, span)
		}
	}
	return spans
}

// String gives the total and the spans on one line, or "" if none has been measured.
func (t Timing) String() string {
	var total float64
	var parts []string
	for _, span := range t.Spans() {
		total += span.Seconds
		parts = append(parts, fmt.Sprintf("%s %.3fs", strings.ReplaceAll(span.Name, "_", " "), span.Seconds))
	}
	how := "so far"
	switch {
	case parts == nil:
		return ""
	case t.Warm:
		how = "warm"
	case t.Starting > 0:
		how = "cold"
	}
	return fmt.Sprintf("%.3fs, %s: %s", total, how, strings.Join(parts, ", "))
}
