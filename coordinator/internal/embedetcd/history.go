package embedetcd

import "time"

const (
	// keepHistory is how far behind a watcher can fall before it has to list again.
	keepHistory = 5 * time.Minute
	// compactEvery keeps routine compactions, which are writes, infrequent.
	compactEvery = time.Minute
	// maxGrowth is how much history may pile up, whatever its age and the quota.
	maxGrowth = 64 << 20
)

// sample is the store at one moment.
type sample struct {
	at       time.Time
	revision int64
	used     int64 // bytes in use in the database
}

// history decides when to compact, and how far.
type history struct {
	growthLimit int64
	samples     []sample // since the last compaction's revision, oldest first
	floor       int64    // the fewest bytes in use since the store last outgrew the limit
}

func newHistory(quota int64) *history { return &history{growthLimit: min(quota/8, maxGrowth)} }

// observe takes the latest sample, and returns the revision to compact to, or 0.
func (h *history) observe(now sample) int64 {
	if len(h.samples) == 0 || now.used < h.floor {
		h.floor = now.used
	}
	h.samples = append(h.samples, now)
	cut := 0
	switch {
	case now.used-h.floor > h.growthLimit:
		// Keep one interval, so that watchers who are keeping up notice nothing.
		cut, h.floor = len(h.samples)-2, now.used
	case now.at.Sub(h.samples[0].at) >= keepHistory+compactEvery:
		for now.at.Sub(h.samples[cut+1].at) >= keepHistory {
			cut++
		}
	default:
		return 0
	}
	h.samples = h.samples[cut:]
	return h.samples[0].revision
}
