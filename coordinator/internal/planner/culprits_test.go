package planner

import (
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// withSpare runs job j on a and b, with c to spare.
func withSpare(t *testing.T, keys string) *world {
	w := newWorld(t)
	w.addAll(1, "a", "b", "c")
	w.submit("{name: j, nodes: 2, " + keys + "}")
	w.expect("j", api.Running, 1, "a b")
	return w
}

// failRanks ends a generation for each of some ranks, and waits out the delays.
func (w *world) failRanks(ranks ...int) {
	for _, rank := range ranks {
		w.exit("j", rank, 1)
		w.pass(20 * time.Second)
	}
}

func (w *world) expectBlamed(id string, want bool) {
	w.t.Helper()
	if why := w.state.Nodes[id].Verdict.Blamed; strings.Contains(why, "2 failures of job j in a row") != want {
		w.t.Fatalf("%s is held out for %q, want held out: %v", id, why, want)
	}
}

func TestANodeThatCausesTwoFailuresGivesWay(t *testing.T) {
	w := withSpare(t, "")
	w.failRanks(1)
	w.pass(time.Hour)
	w.expect("j", api.Running, 2, "a b")
	w.elect()
	w.failRanks(1)
	w.expect("j", api.Running, 3, "a c")
	w.expectBlamed("b", true)

	w.failRanks(0) // which says nothing of b
	w.pass(4 * time.Hour)
	w.failRanks(1) // too late to be the same failure
	w.submit("{name: k, nodes: 1}")
	w.expectReason("k", "b is held out (its workers caused 2 failures of job j in a row; the last: rank 1 on b exited with status 1)")
	w.state.Nodes["b"].Undrained = w.write()
	w.expect("k", api.Running, 1, "b")
	w.expectBlamed("b", false)
}

func TestBlameOutlivesItsJobForADay(t *testing.T) {
	w := withSpare(t, "")
	w.failRanks(1, 1)
	delete(w.state.Jobs, "j")
	w.pass(time.Minute)
	w.expectBlamed("b", true)
	w.now = w.now.Add(blameLasts)
	w.settle()
	w.expectBlamed("b", false)
}

func TestAFailureThatFollowsItsRankClearsTheNode(t *testing.T) {
	w := withSpare(t, "")
	w.failRanks(1, 1, 1)
	w.expectBlamed("b", false)
	w.failRanks(1, 1)
	w.expect("j", api.Running, 6, "a c")
	w.expectBlamed("c", false)
}

func TestAJobThatDiesOfTheSameFailureClearsTheNode(t *testing.T) {
	w := withSpare(t, "max_restarts: 2")
	w.failRanks(1, 1, 0)
	w.expect("j", api.Failed, 3, "")
	w.expectBlamed("b", false)
}

func TestNoNodeGivesWay(t *testing.T) {
	for name, spoil := range map[string]func(w *world, stop *model.Stop){
		"if others fail alike":    func(_ *world, stop *model.Stop) { stop.Alike = []int{0, 1} },
		"if it only lost a peer":  func(_ *world, stop *model.Stop) { stop.Failure.PeerLost = true },
		"if no node can step in":  func(w *world, _ *model.Stop) { w.state.Nodes["c"].Drained = true },
		"if the blame goes round": func(w *world, stop *model.Stop) { stop.Failure.Rank = int(w.state.Heads["j"].Generation % 2) },
	} {
		t.Run(name, func(t *testing.T) {
			w := withSpare(t, "")
			for range 3 {
				w.exit("j", 1, 1)
				spoil(w, w.run("j").Stop)
				w.pass(20 * time.Second)
			}
			w.expect("j", api.Running, 4, "a b")
			w.expectBlamed("b", false)
		})
	}
}
