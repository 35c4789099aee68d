package planner

import (
	"testing"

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
