package planner

import (
	"fmt"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// finishSearches runs the slow job's searches that have been started.
func (w *world) finishSearches() {
	for _, search := range w.slow {
		search.Run()
	}
	w.slow = nil
}

func TestASearchIsNotRepeatedForTheSameNodes(t *testing.T) {
	w := newWorld(t)
	w.addAll(1, "a", "b")
	w.submit("{name: j, nodes: 2, parallel: {tp: 2}, keep_within: {tp: node}}")
	w.expectReason("j", "2 nodes ready (a,b), but ")
	if w.pass(time.Minute); w.searches != 1 {
		t.Errorf("there have been %d searches", w.searches)
	}
	w.add("c", 1)
	if w.pass(time.Minute); w.searches != 2 {
		t.Errorf("with another node there have been %d searches", w.searches)
	}
}

func TestASlowSearchDelaysNoOtherJobsFailover(t *testing.T) {
	w := newWorld(t)
	w.slowJob = "slow"
	w.submit("{name: slow, nodes: 2, device: cpu, select: {names: \"x,y\"}}")
	w.addAll(1, "a", "b", "c", "d")
	w.submit("{name: j, nodes: 2}")
	w.expect("j", api.Running, 1, "a b")

	w.addAll(0, "x", "y")
	w.state.Nodes["a"].Drained, w.state.Nodes["b"].Drained = true, true
	w.expect("j", api.Running, 2, "c d")
	w.pass(slowSearch)
	w.expectReason("slow", "searching for the best nodes")
	w.finishSearches()
	w.expect("slow", api.Running, 1, "x y")
}

func TestAnOlderJobKeepsTheFirstPickUnlessItsSearchIsSlow(t *testing.T) {
	for wait, winner := range map[time.Duration]string{slowSearch / 2: "older", slowSearch: "younger"} {
		w := newWorld(t)
		w.slowJob = "older"
		w.add("a", 1)
		w.submit("{name: older, nodes: 1}")
		w.submit("{name: younger, nodes: 1}")
		w.pass(wait)
		w.finishSearches()
		w.expect(winner, api.Running, 1, "a")
	}
}

func TestAJobFormsThoughNodesComeFasterThanItsSearches(t *testing.T) {
	w := newWorld(t)
	w.slowJob = "j"
	w.addAll(1, "x", "y")
	w.submit("{name: j, nodes: 2}")
	for i := range 2 {
		w.pass(slowSearch / 2)
		w.add(fmt.Sprint("n", i), 1)
		w.finishSearches()
	}
	w.expect("j", api.Running, 1, "n0 x")
}

func TestAnAnswerWhoseNodeHasGoneIsNotUsed(t *testing.T) {
	w := newWorld(t)
	w.slowJob = "j"
	w.addAll(1, "a", "b")
	w.submit("{name: j, nodes: 1}")
	w.pass(2 * slowSearch)
	w.state.Nodes["a"].Drained = true
	w.finishSearches()
	w.expect("j", api.Waiting, 0, "")
	w.finishSearches()
	w.expect("j", api.Running, 1, "b")
}
