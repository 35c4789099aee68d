package planner

import (
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

func TestARackThatGoesWithItsSpareCostsOneGeneration(t *testing.T) {
	w := newWorld(t)
	w.addAll(1, "a", "b", "c", "d", "e", "f", "g", "h")
	w.submit("{name: j, nodes: 5, spares: 1}")
	w.settle()
	w.kill("b")
	w.pass(time.Second)
	w.kill("c", "f")
	w.pass(timeout - time.Second)
	w.expectReason("j", "the roll call is waiting for c")
	w.pass(3 * timeout)
	w.expect("j", api.Running, 2, "a g h d e")
}

func TestCertainKnowledgeNeedsNoTimeout(t *testing.T) {
	w := fourAndTwoFree(t)
	w.state.Nodes["a"].Drained = true
	w.expect("j", api.Running, 2, "e b c d")
	w.machines["b"].conditions[1] = device.Failed
	w.expect("j", api.Running, 3, "e f c d")
	w.reboot("c")
	w.expect("j", api.Running, 4, "e f c d")
}

func TestAFailedDeviceIsSwappedForAnotherOnItsNode(t *testing.T) {
	w := newWorld(t)
	a := w.add("a", 4)
	w.submit("{name: j, nodes: 1, procs_per_node: 3}")
	w.settle()
	a.conditions[1] = device.Failed
	w.expect("j", api.Running, 2, "a")
	if got := w.seats("j")[0].Devices; !slices.Equal(got, []int{0, 3, 2}) {
		t.Errorf("the devices are %v", got)
	}
}

func TestASwappedInDeviceGoesToNoOtherAgentOnItsMachine(t *testing.T) {
	w := newWorld(t)
	a := w.add("a", 2)
	w.add("b", 1)
	w.submit("{name: j, nodes: 2, procs_per_node: 1}")
	w.settle()
	w.add("twin", 0, func(o *model.Offer) { o.Devices = a.offer.Devices })
	a.conditions[0], w.state.Nodes["b"].Drained = device.Failed, true
	w.expectReason("j", "twin has 0 of 1 usable devices (0 held by job j; 1 also offered by a)")
}

func TestAProbeThatFailsAfterARestartStopsNoWorker(t *testing.T) {
	w := fourAndTwoFree(t)
	w.machines["a"].offer.Devices = nil
	w.pass(time.Minute)
	w.expect("j", api.Running, 1, "a b c d")
	w.exit("j", 0, 1)
	w.expect("j", api.Running, 2, "e b c d")
}

func TestDegradedUntilTheNodeReturnsOrAnotherAppears(t *testing.T) {
	w := newWorld(t)
	w.addAll(2, "a", "b")
	w.add("small", 1)
	w.submit("{name: j, nodes: 2}")
	w.settle()
	w.kill("b")
	w.pass(timeout)
	w.expect("j", api.Degraded, 1, "a b")
	w.expectReason("j", "b is lost")
	w.revive("b")
	w.expect("j", api.Running, 1, "a b")

	w.kill("b")
	w.pass(timeout)
	w.add("big", 4)
	w.expect("j", api.Running, 2, "a big")
	if seat := w.seats("j")[1]; seat.First != 2 || seat.Ranks != 2 {
		t.Errorf("the replacement has the seat %+v", seat)
	}
}

func TestElasticJobShrinksToWhatItsLayoutAllows(t *testing.T) {
	w := newWorld(t)
	w.addAll(2, "a", "b", "c", "d")
	w.submit("{name: j, min_nodes: 2, max_nodes: 4, parallel: {tp: 4}}")
	w.settle()
	w.machines["a"].conditions[0] = device.Failed
	w.pass(time.Minute)
	w.expect("j", api.Running, 2, "b c")
	w.reboot("a")
	w.expect("j", api.Running, 3, "b c a d")
}

func TestShrinkingDropsWholeDomainsWhereKeepWithinNeedsThem(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a1", "a2", "b1", "b2", "c1", "c2"} {
		w.add(name, 1, func(o *model.Offer) { o.NVLink = name[:1] })
	}
	w.submit("{name: j, min_nodes: 2, max_nodes: 6, parallel: {tp: 2}, keep_within: {tp: nvlink}}")
	w.settle()
	w.state.Nodes["a2"].Drained = true
	w.expect("j", api.Running, 2, "b1 b2 c1 c2")
}

func TestAReplacementComesFromAsNearAsPossible(t *testing.T) {
	w := newWorld(t)
	for name, leaf := range map[string]string{"a": "l1", "b": "l1", "c": "l2", "z": "l1"} {
		w.add(name, 1, func(o *model.Offer) { o.Topology = []string{"spine", leaf} })
	}
	w.submit("{name: j, nodes: 2}")
	w.settle()
	w.state.Nodes["b"].Drained = true
	w.expect("j", api.Running, 2, "a z")
}

func TestSparesAreHeldButNeverWaitedFor(t *testing.T) {
	w := newWorld(t)
	w.add("a", 1)
	w.submit("{name: j, nodes: 1, spares: 1}")
	w.expect("j", api.Running, 1, "a")
	w.add("b", 1)
	w.submit("{name: k, nodes: 1}")
	w.expectReason("k", "held by job j")
	w.state.Nodes["a"].Drained = true
	w.expect("j", api.Running, 2, "b")
}

func TestASpareIsBigEnoughToTakeOver(t *testing.T) {
	w := newWorld(t)
	w.add("a", 2)
	w.add("b", 1)
	w.add("c", 2)
	w.submit("{name: j, nodes: 1, spares: 1}")
	if w.settle(); !slices.Equal(names(w.state.Heads["j"].Spares), []string{"c"}) {
		t.Errorf("the spares are %+v", w.state.Heads["j"].Spares)
	}
}
