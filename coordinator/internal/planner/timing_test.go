package planner

import (
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

func (w *world) expectTiming(want api.Timing) {
	w.t.Helper()
	w.settle()
	if got := w.state.Describe(w.state.Jobs["j"]).Timing; got != want {
		w.t.Errorf("the timing is %+v, want %+v", got, want)
	}
}

func TestTimingOfAWorkersFailure(t *testing.T) {
	w := fourAndTwoFree(t)
	w.expectTiming(api.Timing{})
	w.pass(time.Hour)

	w.machines["b"].mute = true // it is slow to stop its workers
	w.exit("j", 0, 1)
	w.run("j").Stop.Failure.Time = w.now.Add(-time.Second)
	w.pass(2 * time.Second)
	w.machines["b"].mute = false
	w.expectTiming(api.Timing{Noticing: 1, Stopping: 2})

	revision := w.state.Heads["j"].Revision
	w.run("j").Start = api.Start{Stopping: time.Second, Starting: 4 * time.Second, Warm: true}
	w.expectTiming(api.Timing{Noticing: 1, Stopping: 3, Starting: 4, Warm: true})
	w.run("j").Start.FirstCollective = 5 * time.Second
	w.expectTiming(api.Timing{Noticing: 1, Stopping: 3, Starting: 4, FirstCollective: 5, Warm: true})
	if w.state.Heads["j"].Revision != revision {
		t.Error("the head has been written for a timing")
	}

	w.exit("j", 2, 1)
	w.run("j").Stop.Failure.Time = w.now.Add(time.Minute) // its node's clock is ahead
	w.expect("j", api.Running, 3, "a b c d")
	w.expectTiming(api.Timing{})
}

func TestTimingOfALostNode(t *testing.T) {
	w := newWorld(t)
	w.addAll(1, "a", "b", "c")
	w.submit("{name: j, nodes: 3}")
	w.pass(time.Minute)
	w.kill("c")
	w.pass(timeout + 10*time.Second)
	w.add("d", 1)
	w.expect("j", api.Running, 2, "a b d")
	w.expectTiming(api.Timing{Noticing: timeout.Seconds(), Planning: 10})
}

func TestTimingOfALauncherWhoseLeaseWasRevoked(t *testing.T) {
	w := newWorld(t)
	w.submit("{name: j, nodes: 2}").Launched = true
	w.addLauncher("a", "j", 1, nil)
	victim := w.addLauncher("b", "j", 1, nil)
	w.addLauncher("c", "j", 1, nil)
	w.pass(time.Minute)
	w.reach(victim, false, model.Refuses)
	w.state.Nodes[victim.offer.NodeID()].Alive = false
	w.expect("j", api.Running, 2, "a c")
	w.expectTiming(api.Timing{})
}
