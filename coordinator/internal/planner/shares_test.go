package planner

import (
	"maps"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// supervisedJob runs a job on a, b, c and d, with e to spare. All but d have supervisors.
func supervisedJob(t *testing.T, smallJob int) *world {
	w := newWorld(t)
	w.planner.SmallJob = smallJob
	w.addAll(1, "a", "b", "c", "d", "e")
	for name, m := range w.machines {
		m.supervised, m.offer.Gossip = name != "d", name+":1"
	}
	w.submit("{name: j, nodes: 4}")
	w.expect("j", api.Running, 1, "a b c d")
	return w
}

func (w *world) expectShares(want map[string]int64) {
	w.t.Helper()
	got := map[string]int64{}
	for id, n := range w.state.Nodes {
		for _, share := range n.Shares {
			got[id] = share.Generation
		}
	}
	if !maps.Equal(got, want) {
		w.t.Fatalf("the stored shares have the generations %v, want %v", got, want)
	}
}

func TestALargeJobsSharesAreWrittenAfterItsRestart(t *testing.T) {
	w := supervisedJob(t, 3)
	w.exit("j", 0, 1)
	w.expect("j", api.Running, 2, "a b c d")
	w.expectShares(map[string]int64{"a": 1, "b": 1, "c": 1, "d": 2})
	w.pass(2 * shareDelay)
	w.expectShares(map[string]int64{"a": 2, "b": 2, "c": 2, "d": 2})
}

func TestASmallJobsSharesAreWrittenAtOnce(t *testing.T) {
	w := supervisedJob(t, 4)
	w.exit("j", 0, 1)
	w.expect("j", api.Running, 2, "a b c d")
	w.expectShares(map[string]int64{"a": 2, "b": 2, "c": 2, "d": 2})
}

func TestAChangedSeatOrPoolIsWrittenAtOnce(t *testing.T) {
	w := supervisedJob(t, 3)
	w.state.Nodes["c"].Drained = true
	w.expect("j", api.Running, 2, "a b e d")
	w.expectShares(map[string]int64{"a": 1, "b": 2, "e": 2, "d": 2}) // b's seed was c
}

func TestANodeThatMissesTheHeadHearsFromItsShare(t *testing.T) {
	w := supervisedJob(t, 3)
	w.machines["b"].deaf = true
	w.exit("j", 0, 1)
	w.expect("j", api.Waiting, 1, "a b c d")
	w.pass(shareDelay + 500*time.Millisecond)
	w.expect("j", api.Running, 2, "a b c d")
}
