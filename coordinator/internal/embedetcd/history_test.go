package embedetcd

import (
	"testing"
	"time"
)

// at returns the sample of a store that makes one revision a second.
func at(second, used int64) sample { return sample{time.Unix(second, 0), second, used} }

func TestQuietStoreKeepsMinutesOfHistory(t *testing.T) {
	h := newHistory(defaultQuota)
	compacted := int64(1)
	for second := int64(1); second <= 3600; second++ {
		if to := h.observe(at(second, 1<<20)); to != 0 {
			if kept := time.Duration(second-to) * time.Second; kept != keepHistory {
				t.Fatalf("at %d s it kept %v", second, kept)
			}
			compacted = to
		}
		if kept := time.Duration(second-compacted) * time.Second; kept > keepHistory+compactEvery {
			t.Fatalf("at %d s, %v of history has piled up", second, kept)
		}
	}
}

func TestGrowingStoreIsCompactedEarly(t *testing.T) {
	h := newHistory(800) // so it may grow by 100
	for i, step := range []struct{ used, want int64 }{
		{100, 0}, {200, 0},
		{210, 2}, // all but the last interval
		{220, 0}, // what compaction did not free is live, and no reason to go again
		{50, 0},
		{160, 5}, // growth counts from the lowest point
	} {
		if got := h.observe(at(int64(i+1), step.used)); got != step.want {
			t.Errorf("sample %d: compact to %d, want %d", i+1, got, step.want)
		}
	}
}
