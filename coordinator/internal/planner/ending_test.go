package planner

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// finishAllButD reports the success of every rank of fourAndTwoFree's job but d's.
func (w *world) finishAllButD() {
	for rank := range 6 {
		w.exit("j", rank, 0)
	}
}

func TestAFinishingJobWaitsForWordOfASilentMember(t *testing.T) {
	w := fourAndTwoFree(t)
	w.kill("d")
	w.finishAllButD()
	w.pass(finishingLimit - timeout)
	w.expect("j", api.Running, 1, "a b c d")
	w.expectReason("j", "d is out of contact as the job finishes")
	w.revive("d")
	w.exit("j", 6, 0)
	w.exit("j", 7, 0)
	w.expect("j", api.Succeeded, 1, "")
}

func TestTheWaitForWordEnds(t *testing.T) {
	for name, end := range map[string]func(*world){
		"in time":                func(w *world) { w.pass(finishingLimit) },
		"by a drain":             func(w *world) { w.state.Nodes["d"].Drained = true },
		"by a failure":           func(w *world) { w.exit("j", 1, 1) },
		"by another node's loss": func(w *world) { w.reboot("b") },
	} {
		t.Run(name, func(t *testing.T) {
			w := fourAndTwoFree(t)
			w.kill("d")
			w.exit("j", 0, 0)
			w.pass(3 * timeout)
			end(w)
			w.expect("j", api.Running, 2, "a b c e")
		})
	}
}

func TestALateReportMakesADegradedJobSucceed(t *testing.T) {
	w := newWorld(t)
	w.addAll(2, "a", "b", "c", "d")
	w.submit("{name: j, nodes: 4}")
	w.settle()
	w.kill("d")
	w.pass(timeout)
	w.expect("j", api.Degraded, 1, "a b c d")
	w.finishAllButD()
	w.pass(2 * finishingLimit)
	w.expect("j", api.Degraded, 1, "a b c d")
	w.exit("j", 6, 0)
	w.exit("j", 7, 0)
	w.expect("j", api.Succeeded, 1, "")
}

func TestTheErrorThatStandsAfterTheRollCallIsBlamed(t *testing.T) {
	for _, restarts := range []string{"0", "1"} {
		w := newWorld(t)
		w.addAll(1, "a", "b")
		w.submit("{name: j, nodes: 2, max_restarts: " + restarts + "}")
		w.settle()
		w.machines["b"].mute = true
		w.exit("j", 0, 1)
		w.settle()
		w.run("j").Stop = &model.Stop{Failure: &api.Failure{Exit: api.Exit{Generation: 1, Rank: 1, Status: 3}}}
		w.machines["b"].mute = false
		w.settle()
		failure, event := w.state.Heads["j"].Failure, w.state.Events[len(w.state.Events)-1]
		if failure.Node != "b" || !strings.Contains(event.Message, "rank 1 on b exited with status 3") {
			t.Errorf("the failure is %+v, and the last event %+v", failure, event)
		}
	}
}

// crash fails job j's rank 0, and returns how long the next generation took to come.
func (w *world) crash() time.Duration {
	began, generation := w.now, w.state.Heads["j"].Generation
	w.exit("j", 0, 1)
	for w.settle(); w.state.Heads["j"].Generation == generation; w.pass(time.Second) {
		if head := w.state.Heads["j"]; head.RestartAt.Before(w.now) || !strings.Contains(head.Reason, "so the next is put off") {
			w.t.Fatalf("the job waits with the head %+v", head)
		}
	}
	return w.now.Sub(began)
}

func TestACrashLoopSlowsDownUntilAGenerationLasts(t *testing.T) {
	w := newWorld(t)
	w.add("a", 1)
	w.submit("{name: j, nodes: 1, max_restarts: 100}")
	w.settle()
	expect := func(seconds ...time.Duration) {
		t.Helper()
		for i, want := range seconds {
			if got := w.crash(); got != want*time.Second {
				t.Fatalf("restart %d of %v took %v", i, seconds, got)
			}
		}
	}
	expect(0, 1, 2)
	w.elect()
	expect(4, 8, 16, 32, 60, 60)
	if !slices.ContainsFunc(w.state.Events, func(e api.Event) bool { return strings.HasSuffix(e.Message, "put off until 32s after the last began") }) {
		t.Errorf("the events are %+v", w.state.Events)
	}

	w.add("b", 1)
	w.state.Nodes["a"].Drained = true
	w.expect("j", api.Running, 11, "b")
	revision := w.state.Heads["j"].Revision
	if w.pass(lasting); w.state.Heads["j"].Revision != revision {
		t.Errorf("a healthy job's head was written: %+v", w.state.Heads["j"])
	}
	expect(0, 0, 1)
	w.run("j").Stop = &model.Stop{}
	w.expect("j", api.Running, 15, "b")
	expect(0)
}

func TestTimeSpentRunningCountsTowardsACrashLoopsDelay(t *testing.T) {
	w := newWorld(t)
	w.add("a", 1)
	w.submit("{name: j, nodes: 1, max_restarts: 100}")
	w.settle()
	for i, want := range []time.Duration{0, 0, 0, 0, 3, 11} {
		w.pass(5 * time.Second)
		if got := w.crash(); got != want*time.Second {
			t.Fatalf("restart %d, after 5 s of running, took %v", i+1, got)
		}
	}
}

func TestRanksThatKeepLosingTheirNodeEndTheJob(t *testing.T) {
	w := launchedJob(t, "nodes: 2")
	w.addLauncher("a", "j", 1, nil)
	relaunch := func(times int) {
		for range times {
			w.addLauncher("b", "j", 1, nil)
			w.pass(time.Second)
			w.elect()
		}
	}
	relaunch(mostRelapses + 1)
	w.pass(lasting)
	relaunch(mostRelapses + 1)
	w.expect("j", api.Running, 2*mostRelapses+2, "a b")
	relaunch(1)
	w.expect("j", api.Failed, 2*mostRelapses+2, "")
	w.expectReason("j", "b has a new launcher; the same ranks have lost their node 6 times")
}

func TestNodesThatFailInTurnDoNotEndTheJob(t *testing.T) {
	w := newWorld(t)
	const nodes = "a b c d e f g h"
	w.addAll(1, strings.Fields(nodes)...)
	w.submit("{name: j, nodes: 8}")
	for name := range strings.FieldsSeq(nodes) {
		w.settle()
		w.reboot(name)
	}
	w.expect("j", api.Running, 9, nodes)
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
