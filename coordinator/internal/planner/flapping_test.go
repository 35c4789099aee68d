package planner

import (
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestAFlappingNodeIsHeldOutForLongerEachTime(t *testing.T) {
	w := newWorld(t)
	w.add("a", 1)
	w.add("other", 0)
	w.settle()
	for _, want := range []time.Duration{0, 2 * timeout, 4 * timeout, 8 * timeout} {
		w.kill("a")
		w.pass(timeout)
		w.revive("a")
		w.settle()
		if got := max(w.state.Nodes["a"].Verdict.HeldUntil.Sub(w.now), 0); got != want {
			t.Fatalf("held out for %v, want %v", got, want)
		}
	}
	w.submit("{name: j, nodes: 1}")
	w.expectReason("j", "a is held out")
	w.pass(8 * timeout)
	w.expect("j", api.Running, 1, "a")
}

func TestAnUndrainForgivesLossesOnce(t *testing.T) {
	w := newWorld(t)
	w.add("a", 1)
	w.add("other", 0)
	flap := func() {
		for range 2 {
			w.settle()
			w.kill("a")
			w.pass(timeout)
			w.revive("a")
		}
	}
	flap()
	w.submit("{name: j, nodes: 1}")
	w.expectReason("j", "a is held out")
	w.state.Nodes["a"].Undrained = w.write()
	w.expect("j", api.Running, 1, "a")

	clear(w.state.Jobs)
	flap()
	w.submit("{name: k, nodes: 1}")
	w.expectReason("k", "a is held out")
}

func TestACutOffCoordinatorBlamesNoNode(t *testing.T) {
	w := fourAndTwoFree(t)
	for range 3 {
		w.kill("a", "b", "c", "d", "e", "f")
		w.pass(2 * timeout)
		w.revive("a", "b", "c", "d", "e", "f")
		w.pass(2 * timeout)
	}
	w.state.Nodes["a"].Drained = true
	w.expect("j", api.Running, 2, "e b c d")
}
