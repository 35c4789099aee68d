package planner

import (
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// degrade gives each machine's first device a warning, as every condition here has a reason.
func (w *world) degrade(names ...string) {
	for _, name := range names {
		w.machines[name].conditions = map[int]device.Health{0: device.Free}
	}
}

func TestDegradedNodesAreChosenLast(t *testing.T) {
	w := newWorld(t)
	w.addAll(2, "a", "b", "c", "d", "e")
	w.degrade("a", "b")
	w.submit("{name: j, nodes: 2}")
	w.expect("j", api.Running, 1, "c d")
	for generation, step := range []struct{ lost, want string }{{"c", "e d"}, {"d", "e a"}} {
		w.kill(step.lost)
		w.pass(time.Minute)
		w.expect("j", api.Running, int64(generation+2), step.want)
	}
}

func TestADegradedNodeIsBetterThanNoJob(t *testing.T) {
	w := newWorld(t)
	for name, leaf := range map[string]string{"a": "x", "b": "x", "c": "y"} {
		w.add(name, 1, func(o *model.Offer) { o.Topology = []string{leaf} })
	}
	w.degrade("a")
	w.submit("{name: j, nodes: 2, parallel: {tp: 2}, keep_within: {tp: tier0}}")
	w.expect("j", api.Running, 1, "a b")
}

func TestADegradedDeviceIsTakenLast(t *testing.T) {
	w := newWorld(t)
	w.addAll(3, "a", "b")
	w.degrade("a")
	w.submit("{name: j, nodes: 1, procs_per_node: 2}")
	w.expect("j", api.Running, 1, "a")
	if got := w.seats("j")[0].Devices; !slices.Equal(got, []int{1, 2}) {
		t.Errorf("the devices are %v", got)
	}
}
