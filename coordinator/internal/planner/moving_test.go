package planner

import (
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

func TestRanksMoveOnlyOnceTheirWorkersHaveStopped(t *testing.T) {
	for name, gossip := range map[string]model.Reach{"from a ready node": model.Answers, "from a suspect one": model.Silent} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addAll(1, "a", "b", "c", "d")
			leaver := w.machines["a"]
			leaver.supervised = true
			w.submit("{name: j, nodes: 3, max_restarts: 0}")
			w.expect("j", api.Running, 1, "a b c")
			w.reach(leaver, true, gossip)
			w.pass(2 * timeout)

			leaver.mute, w.state.Nodes["a"].Drained = true, true // its workers are saving
			w.pass(2 * timeout)
			w.expect("j", api.Waiting, 1, "a b c")
			w.exit("j", 1, 1) // for want of its peer, which costs no restart
			leaver.mute = false
			w.expect("j", api.Running, 2, "d b c")
		})
	}
}

func TestALauncherThatGivesNoticeHurriesNobodyAndCostsNoRestart(t *testing.T) {
	w := newWorld(t)
	w.submit("{name: j, nodes: 2, max_restarts: 0}").Launched = true
	saver, leaver := w.addLauncher("a", "j", 1, nil), w.addLauncher("b", "j", 1, nil)
	w.addLauncher("c", "j", 1, nil)
	w.expect("j", api.Running, 1, "a b")

	saver.mute, leaver.mute, w.run("j").Stop = true, true, &model.Stop{Leaving: new(1)}
	w.state.Nodes[saver.offer.NodeID()].Status.AnswersWithin = 10 * time.Minute
	w.expectReason("j", "b was told to stop")
	w.reach(leaver, false, model.Refuses)
	w.pass(2 * model.RollCallLimit)
	w.expect("j", api.Waiting, 1, "a b")
	saver.mute = false
	w.expect("j", api.Running, 2, "a c")
	if head := w.state.Heads["j"]; head.Failures != 0 || head.Failure != nil || head.Faulted != 0 {
		t.Errorf("the move counts as a fault: %+v", head)
	}
}
