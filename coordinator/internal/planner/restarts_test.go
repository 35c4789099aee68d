package planner

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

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
