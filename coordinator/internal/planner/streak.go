package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// lasting is how long a generation must run for the job's earlier troubles to be forgotten.
	lasting = time.Minute
	// The delay after the second crash in a row is firstDelay, and doubles up to longestDelay.
	firstDelay   = time.Second
	longestDelay = time.Minute
	// mostRelapses is how often the same ranks may be lost again before the job is given up.
	mostRelapses = 5
)

// streakAt returns a head's streak, which is empty if its generation has lasted.
// Time spent with stopped workers or a missing node does not count.
func streakAt(h *model.Head, now time.Time) model.Streak {
	if !h.Ended && h.RollCall == 0 && len(h.Absent) == 0 && now.Sub(h.Streak.Began) >= lasting {
		return model.Streak{}
	}
	return h.Streak
}

// afterCrash counts a generation that a worker's failure has ended.
func afterCrash(s model.Streak) model.Streak {
	if !s.Began.IsZero() {
		s.Crashes++
	}
	return s
}

// delay is the least time from the start of a generation that has crashed to that of the next.
// Counting from its start slows a loop all the same, and costs nothing to a job that trains between its faults.
func delay(s model.Streak) time.Duration {
	if s.Crashes < 2 {
		return 0
	}
	return min(firstDelay<<min(s.Crashes-2, 16), longestDelay)
}

func describeDelay(s model.Streak) string {
	return fmt.Sprintf("%d generations in a row have failed within a minute, so the next is put off until %v after the last began", s.Crashes, delay(s))
}

func describeRelapses(s model.Streak) string {
	return fmt.Sprintf("the same ranks have lost their node %d times with no generation lasting a minute, so their workers may be what takes it down", s.Relapses+1)
}

// afterLoss counts a generation that has lost the nodes with some node ranks.
//
// Only the loss of ranks that were lost before counts against the job. That is
// the mark of a worker which takes its node down, whichever node it is given.
// A rack that fails one machine at a time, or launchers that are restarted in
// turn, lose other ranks each time.
func afterLoss(s model.Streak, nodeRanks []int) model.Streak {
	if s.Began.IsZero() {
		return s
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Lost, nodeRanks))))
	if len(all) < len(s.Lost)+len(nodeRanks) {
		s.Relapses++
	}
	s.Lost = all
	return s
}
