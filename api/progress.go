package api

import (
	"fmt"
	"strings"
	"time"
)

// Verdict says why none of a job's ranks advances.
type Verdict string

// The verdicts.
const (
	VerdictWorking  Verdict = "working"  // the culprit is busy, as in a save, or a person is debugging it
	VerdictStalled  Verdict = "stalled"  // the culprit is still
	VerdictStopped  Verdict = "stopped"  // the culprit's process is stopped, or in uninterruptible sleep
	VerdictMismatch Verdict = "mismatch" // the members of a group have entered different collectives
	VerdictDeadlock Verdict = "deadlock" // the culprits wait for each other
	VerdictNetwork  Verdict = "network"  // all the members of a group have entered the same collective
	VerdictAbsent   Verdict = "absent"   // the culprit has not reached init_process_group
)

// Stall describes a job in which no rank advances. Its size does not depend on the job's.
type Stall struct {
	// Since is when a rank last advanced.
	Since   time.Time `json:"since"`
	Verdict Verdict   `json:"verdict"`
	// Summary says all of it in one line.
	Summary string `json:"summary"`
	// Ranks names every culprit, in ranges such as "3,8-15". Culprits describes the first few.
	Ranks    string    `json:"ranks,omitempty"`
	Culprits []Culprit `json:"culprits"`
	// Waits lists who waits for whom, those nearest to the culprits first. MoreWaits counts those that are left out.
	Waits     []Wait `json:"waits,omitempty"`
	MoreWaits int    `json:"more_waits,omitempty"`
}

// sameSince allows for the delay of the reports from which Since is worked out.
const sameSince = 2 * time.Second

// Same reports whether other, which may be nil, is the same pause with the same verdict on the same ranks.
func (s *Stall) Same(other *Stall) bool {
	return other != nil && s.Verdict == other.Verdict && s.Ranks == other.Ranks && s.Since.Sub(other.Since).Abs() < sameSince
}

// Culprit is a rank that holds the others up.
type Culprit struct {
	Rank int    `json:"rank"`
	Node string `json:"node"`
	PID  int    `json:"pid"`
	// Doing completes a sentence that starts with the rank, such as "holds the GIL".
	Doing string `json:"doing,omitempty"`
	// Stack has the main thread's Python frames, the innermost first, as "train.py:16 in main".
	Stack []string `json:"stack,omitempty"`
}

// Wait says that some ranks are blocked in an operation that others have not entered.
type Wait struct {
	// Ranks and For are in ranges such as "3,8-15". For is empty if all the group's members have entered.
	Ranks string `json:"ranks"`
	For   string `json:"for,omitempty"`
	// Group is the name that the script gave the process group, and Members its ranks, in ranges.
	Group   string `json:"group,omitempty"`
	Members string `json:"members,omitempty"`
	// Operation is such as "all_reduce", "recv" or "init_process_group".
	Operation string `json:"operation"`
}

// String gives "ranks 0-1 wait for 2 in all_reduce of group dp".
func (w Wait) String() string {
	text := "rank " + w.Ranks + " waits"
	if strings.ContainsAny(w.Ranks, ",-") {
		text = "ranks " + w.Ranks + " wait"
	}
	if w.For != "" {
		text += " for " + w.For
	}
	if text += " in " + w.Operation; w.Group != "" {
		text += " of group " + w.Group
	}
	return text
}

// SlowRank is a rank that keeps arriving last at its collectives.
type SlowRank struct {
	Rank int    `json:"rank"`
	Node string `json:"node"`
	// Ratio is the time of a step over what it would be if the rank kept up with its peers.
	Ratio float64 `json:"ratio"`
}

// String says all of it in one line.
func (s SlowRank) String() string {
	return fmt.Sprintf("rank %d on %s is slow, and makes each step take %.2f times as long", s.Rank, s.Node, s.Ratio)
}

// HangTimeout is how long a generation may go without any rank advancing: a
// duration such as "10m", or AutoHangTimeout. The zero value sets no limit.
type HangTimeout string

// AutoHangTimeout learns the limit from the job's own pauses.
const AutoHangTimeout HangTimeout = "auto"

// Fixed returns the limit, or 0 if there is none or it is learnt.
func (t HangTimeout) Fixed() time.Duration {
	limit, _ := time.ParseDuration(string(t))
	return limit
}
