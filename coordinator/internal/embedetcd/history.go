package embedetcd

import "time"

const (
	// keepHistory is how far behind a watcher can fall before it has to list
	// again. etcd's own compactor sees to that.
	keepHistory = 5 * time.Minute
	// maxGrowth is how much history may pile up, whatever its age and the quota.
	maxGrowth = 64 << 20
)

// history decides when a store that grows fast is compacted early.
type history struct {
	growthLimit int64
	previous    int64 // the revision that was last observed
	floor       int64 // the fewest bytes in use since the store last outgrew the limit
}

func newHistory(quota int64) *history { return &history{growthLimit: min(quota/8, maxGrowth)} }

// observe takes the store's revision and bytes in use, and returns the revision
// to compact to, or 0. That is the previous one, so that watchers who are
// keeping up notice nothing.
func (h *history) observe(revision, used int64) (compactTo int64) {
	switch {
	case h.previous == 0 || used < h.floor:
		h.floor = used
	case used-h.floor > h.growthLimit:
		compactTo, h.floor = h.previous, used
	}
	h.previous = revision
	return compactTo
}
