package progress

import (
	"strconv"
	"testing"

	"github.com/rankcoord/rankcoord/groups"
)

// BenchmarkVerdict takes in every node's report, and judges them.
func BenchmarkVerdict(b *testing.B) {
	const size, culprit = 131072, 70001
	reports := simulate(groups.Parallel{TP: 8, PP: 16}, size, culprit)
	for b.Loop() {
		w := NewWorld(size, nil)
		for node, report := range reports {
			w.Add(strconv.Itoa(node), report)
		}
		if stall := Judge(w); stall.Ranks != strconv.Itoa(culprit) || len(Slow(w, nil)) > 0 {
			b.Fatal(stall.Summary)
		}
	}
}
