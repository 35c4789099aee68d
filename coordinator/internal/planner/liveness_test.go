package planner

import (
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

func TestALossTakesBothLeaseAndGossip(t *testing.T) {
	w := fourAndTwoFree(t)
	w.reach(w.machines["a"], false, model.Answers)
	w.reach(w.machines["b"], true, model.Silent)
	w.pass(time.Minute)
	w.expectNode("a", api.Detached)
	w.expectNode("b", api.Suspect)
	w.expect("j", api.Running, 1, "a b c d")

	w.exit("j", 0, 1)
	w.expect("j", api.Running, 2, "a e c d")

	w.kill("c")
	w.pass(timeout)
	w.expectNode("c", api.Lost)
	w.expect("j", api.Running, 3, "a e f d")
}

func TestADetachedNodeThatPausesIsNotLost(t *testing.T) {
	w := fourAndTwoFree(t)
	w.reach(w.machines["a"], false, model.Answers)
	w.pass(time.Minute)
	w.kill("a")
	w.pass(timeout / 2)
	w.expect("j", api.Running, 1, "a b c d")
	w.pass(timeout)
	w.expect("j", api.Running, 2, "e b c d")
}

func TestWhereGossipNeverWorkedTheLeaseDecides(t *testing.T) {
	for _, firewall := range []model.Reach{model.Silent, model.Refuses} {
		w := newWorld(t)
		w.addAll(1, "a", "c")
		b := w.add("b", 1)
		w.reach(b, true, firewall)
		w.submit("{name: j, nodes: 2}")
		w.pass(2 * time.Minute)
		if verdict := w.state.Nodes["b"].Verdict; !verdict.LeaseOnly || verdict.State != "" {
			t.Errorf("the verdict is %+v", verdict)
		}
		b.etcd = false
		w.pass(timeout)
		w.expect("j", api.Running, 2, "a c")
	}
}

func TestACoordinatorThatIsCutOffLosesNobody(t *testing.T) {
	w := fourAndTwoFree(t)
	w.kill("a", "b", "c", "d")
	w.pass(time.Hour)
	w.expectNode("a", api.Detached)
	for _, name := range []string{"d", "c", "b"} {
		w.revive(name)
		w.pass(timeout - time.Second)
		w.expect("j", api.Running, 1, "a b c d")
	}
	w.pass(2 * time.Second)
	w.expect("j", api.Running, 2, "e b c d")
}

func TestSilenceCountsOnceTheGenerationHasEnded(t *testing.T) {
	w := newWorld(t)
	w.addAll(1, "a", "b", "c", "x", "y")
	w.submit("{name: j, nodes: 3}")
	w.settle()
	w.kill("b", "c")
	w.pass(time.Minute)
	w.expect("j", api.Running, 1, "a b c")
	w.exit("j", 0, 1)
	w.expect("j", api.Running, 2, "a x y")
	if restarts := w.state.Heads["j"].Failures; restarts != 0 {
		t.Errorf("the loss has counted as %d restarts", restarts)
	}
}

func TestHostsThatAreCutOffFromMostOfAJobWaitForItOrForAUser(t *testing.T) {
	for name, c := range map[string]struct {
		then  func(*world)
		nodes string
	}{
		"healed": {func(w *world) { w.revive("b"); w.pass(timeout / 2); w.revive("c") }, "a b c"},
		"gossip first": {func(w *world) {
			w.revive("b")
			w.reach(w.machines["c"], false, model.Answers)
			w.pass(timeout / 2)
			w.expect("j", api.Waiting, 1, "a b c")
			w.revive("c")
		}, "a b c"},
		"half back": {func(w *world) { w.revive("b"); w.pass(2 * timeout) }, "a b x"},
		"drained":   {func(w *world) { w.state.Nodes["b"].Drained, w.state.Nodes["c"].Drained = true, true }, "a x y"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.planner.Hosted = true
			w.addAll(1, "a", "b", "c", "x", "y")
			w.submit("{name: j, nodes: 3}")
			w.settle()
			w.kill("b", "c")
			w.exit("j", 0, 1)
			w.pass(time.Minute)
			w.expect("j", api.Waiting, 1, "a b c")
			c.then(w)
			w.expect("j", api.Running, 2, c.nodes)
		})
	}
}

func TestADaemonIsNotItsWorkers(t *testing.T) {
	w := fourAndTwoFree(t)
	w.reach(w.machines["b"], false, model.Refuses)
	w.pass(restartAllowance - time.Second)
	w.expectNode("b", api.Detached)
	w.expect("j", api.Running, 1, "a b c d")
	w.pass(time.Second)
	w.expect("j", api.Running, 2, "a e c d")
}

func TestANewLeaderGivesAbsentNodesAFullTimeout(t *testing.T) {
	w := fourAndTwoFree(t)
	w.kill("a")
	w.now = w.now.Add(time.Hour)
	w.elect()
	w.pass(timeout - time.Second)
	w.expect("j", api.Running, 1, "a b c d")
	w.pass(time.Second)
	w.expect("j", api.Running, 2, "e b c d")
}

func TestAStaleSightingCondemnsNobody(t *testing.T) {
	w := fourAndTwoFree(t)
	w.sweep = time.Hour
	w.machines["a"].etcd = false
	w.pass(time.Second)
	w.kill("a", "b", "c", "d")
	w.pass(time.Minute)
	w.revive("b", "c", "d")
	w.pass(timeout - time.Second)
	w.revive("a")
	w.expect("j", api.Running, 1, "a b c d")
}

func TestNoGenerationIsMadeOfSilentNodesUntilTheyAreDrained(t *testing.T) {
	for _, fault := range []func(*world){
		func(w *world) { w.state.Nodes["a"].Drained = true },
		func(w *world) { w.machines["a"].conditions[0] = device.Failed },
	} {
		w := newWorld(t)
		w.addAll(1, "a", "b", "c", "x", "y", "z")
		w.submit("{name: j, nodes: 3}")
		w.settle()
		w.kill("b", "c")
		w.pass(time.Minute)
		fault(w)
		w.expectReason("j", "b,c")
		w.expect("j", api.Running, 1, "a b c")
		w.state.Nodes["b"].Drained, w.state.Nodes["c"].Drained = true, true
		w.expect("j", api.Running, 2, "x y z")
	}
}
