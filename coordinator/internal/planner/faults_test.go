package planner

import (
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// fourAndTwoFree has job j on a, b, c and d, with e and f free.
func fourAndTwoFree(t *testing.T) *world {
	w := newWorld(t)
	w.addAll(2, "a", "b", "c", "d", "e", "f")
	w.submit("{name: j, nodes: 4}")
	w.expect("j", api.Running, 1, "a b c d")
	return w
}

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

func TestRestartsRunOut(t *testing.T) {
	w := newWorld(t)
	w.addAll(2, "a", "b")
	w.submit("{name: j, nodes: 2, max_restarts: 1}")
	w.settle()
	port := w.state.Heads["j"].MasterPort
	w.run("j").Stop = &model.Stop{}
	w.expect("j", api.Running, 2, "a b")
	w.exit("j", 0, 1)
	w.expect("j", api.Running, 3, "a b")
	if head := w.state.Heads["j"]; head.Restarts != 1 || head.MasterPort == port {
		t.Errorf("the head is %+v", head)
	}
	w.exit("j", 3, 7)
	w.expect("j", api.Failed, 3, "")
	w.expectReason("j", "rank 3 on b exited with status 7")
}

func TestAFailureIsChargedEvenWhileTheJobIsDegraded(t *testing.T) {
	w := newWorld(t)
	w.addAll(1, "a", "b")
	w.submit("{name: j, nodes: 2, max_restarts: 3}")
	w.settle()
	w.state.Nodes["b"].Drained = true
	w.expect("j", api.Degraded, 1, "a b")
	w.exit("j", 0, 1)
	w.settle()
	w.reboot("a") // a second roll call in the same generation
	w.settle()
	w.state.Nodes["b"].Drained = false
	w.expect("j", api.Running, 2, "a b")
	if restarts := w.state.Heads["j"].Restarts; restarts != 1 {
		t.Errorf("it has had %d restarts, want 1", restarts)
	}
}

func TestANodeWhoseWorkersHaveFinishedMayGo(t *testing.T) {
	w := fourAndTwoFree(t)
	w.exit("j", 0, 0)
	w.exit("j", 1, 0)
	w.kill("a")
	w.pass(time.Minute)
	for rank := 2; rank < 8; rank++ {
		w.exit("j", rank, 0)
	}
	w.expect("j", api.Succeeded, 1, "")
}

func TestADeadLauncherIsReplacedAtOnce(t *testing.T) {
	w := newWorld(t)
	w.submit("{name: j, nodes: 2, max_restarts: 0}").Launched = true
	a, b, c := w.addLauncher("a", "j", 2, nil), w.addLauncher("b", "j", 2, nil), w.addLauncher("c", "j", 2, nil)
	w.expect("j", api.Running, 1, "a b")
	w.reach(a, false, model.Refuses)
	w.exit("j", 2, 1)
	w.expect("j", api.Running, 2, "c b")
	w.reach(b, false, model.Refuses)
	w.expect("j", api.Degraded, 2, "c b")
	w.reach(c, false, model.Refuses)
	w.expect("j", api.Failed, 2, "")
	w.pass(3 * sweepInterval)
	if len(w.state.Nodes) != 0 {
		t.Errorf("%d launchers are still on record", len(w.state.Nodes))
	}
}

func TestSilentLaunchersKeepTheirJobUntilTheirMachineAnswersWithoutThem(t *testing.T) {
	w := newWorld(t)
	job := w.submit("{name: j, nodes: 1}")
	job.Launched = true
	a := w.add("a", 2, func(o *model.Offer) { o.Launcher = &model.Launcher{Job: "j", UID: job.UID, Process: "p"} })
	w.add("elsewhere", 2)
	expect := func(deserted bool) {
		t.Helper()
		if w.expect("j", api.Running, 1, "a"); w.state.Heads["j"].Deserted != deserted {
			t.Fatalf("the head is %+v, want deserted = %v", w.state.Heads["j"], deserted)
		}
	}
	expect(false)
	w.reach(a, false, model.Silent)
	w.pass(2 * desertedAfter)
	expect(true)
	w.reach(a, true, model.Answers)
	expect(false)

	w.reach(a, false, model.Silent)
	w.add("a", 2)
	w.pass(desertedAfter / 2)
	expect(false)
	w.pass(desertedAfter)
	w.expect("j", api.Failed, 1, "")
}

func TestARestoredGenerationStandsOnlyIfEveryMemberVouchesForIt(t *testing.T) {
	w := fourAndTwoFree(t)
	w.state.Cluster++
	w.expect("j", api.Running, 1, "a b c d")
	if head := w.state.Heads["j"]; head.Cluster != w.state.Cluster {
		t.Errorf("the head is unconfirmed: %+v", head)
	}

	w.state.Cluster++
	w.machines["c"].seen[w.state.Jobs["j"].UID] = 7
	w.expect("j", api.Running, 7+restoreGap+1, "a b c d")

	w.state.Cluster++
	w.machines["b"].ended = []string{w.state.Jobs["j"].UID}
	w.expect("j", api.Running, 7+2*(restoreGap+1), "a b c d")
}
