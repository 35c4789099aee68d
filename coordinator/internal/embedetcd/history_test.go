package embedetcd

import (
	"testing"
)

func TestGrowingStoreIsCompactedEarly(t *testing.T) {
	h := newHistory(800) // so it may grow by 100
	for i, step := range []struct{ used, want int64 }{
		{100, 0}, {200, 0},
		{210, 2}, // all but the last interval
		{220, 0}, // what compaction did not free is live, and no reason to go again
		{50, 0},
		{160, 5}, // growth counts from the lowest point
	} {
		if got := h.observe(int64(i+1), step.used); got != step.want {
			t.Errorf("sample %d: compact to %d, want %d", i+1, got, step.want)
		}
	}
}
