package planner

import (
	"slices"

	"github.com/rankcoord/rankcoord/internal/model"
)

// A restored backup may lack generations that workers have seen, and no worker may
// see the generation fall. A restored store has another cluster id than its heads
// record, which opens a roll call. If every member vouches for the generation, it
// stands. Otherwise it is ended, and the head's Floor puts the next one's number
// beyond any that can have been lost.

const (
	// restoreGap is how many generations are skipped when some may have been lost.
	restoreGap = 1000
	restored   = "the store has been restored from a backup"
)

// Confirmed reports whether a head's generation is known to be its job's latest.
func Confirmed(state *model.State, head *model.Head) bool {
	return head.Cluster == state.Cluster && !endedByRestore(head)
}

func endedByRestore(h *model.Head) bool { return h.Floor != 0 }

// lastNumber is the number that a head's next generation must exceed.
func lastNumber(h *model.Head) int64 { return max(h.Generation, h.Floor) }

func (j *job) fromBackup() bool { return j.head.Cluster != j.state.Cluster }

// mayBeOutdated is also true when a member that was away returns with a later generation.
func (j *job) mayBeOutdated(all members) bool {
	return j.fromBackup() || j.latestSeen(all) > lastNumber(&j.head)
}

// latestSeen is the highest generation of the job that any member has had.
func (j *job) latestSeen(all members) int64 {
	latest := lastNumber(&j.head)
	for i := range all {
		latest = max(latest, all[i].Status.Ahead[j.UID])
	}
	return latest
}

// confirm settles, at the end of a roll call, whether the head is the latest.
func (j *job) confirm(o outcome) outcome {
	doubts := func(m member) bool {
		return !j.answered(m) || m.fate == faulted || slices.Contains(m.Status.Ended, j.UID)
	}
	o.head.Cluster = j.state.Cluster
	if latest := j.latestSeen(o.members); latest > lastNumber(&j.head) || j.fromBackup() && slices.ContainsFunc(o.members, doubts) {
		o.head.Ended, o.head.Floor = true, latest+restoreGap
		return j.examine(o)
	}
	return o
}

// confirmUnformed allows for a job that formed after the backup was taken. It has no members to ask.
func (j *job) confirmUnformed(o outcome) outcome {
	if j.fromBackup() {
		o.head.Cluster, o.head.Floor = j.state.Cluster, o.head.Floor+restoreGap
	}
	return o
}
