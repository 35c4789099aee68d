package planner

import (
	"fmt"
	"testing"

	"github.com/rankcoord/rankcoord/internal/model"
)

// BenchmarkStep measures one step over 16,384 nodes of eight GPUs each, with any search that it needs already run.
func BenchmarkStep(b *testing.B) {
	const nodes = 16384
	w := newWorld(b)
	for i := range nodes {
		w.add(fmt.Sprint("gpu", i), 8)
	}
	var oneNode model.Touched
	oneNode.Node("gpu1")
	measure := func(name string) {
		for _, search := range w.planner.Step(w.now, w.state, w.sight).Searches {
			search.Run()
		}
		for _, c := range []struct {
			name    string
			touched model.Touched
		}{{"all", model.Touched{All: true}}, {"one node", oneNode}} {
			b.Run(name+"/"+c.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					w.planner.Planner.Step(w.now, w.state, c.touched, w.sight)
				}
			})
		}
		w.settle()
	}
	w.settle()
	measure("idle")
	w.submit(fmt.Sprintf("{name: j, nodes: %d}", nodes+1))
	w.settle()
	measure("waiting")
	clear(w.state.Jobs)
	w.settle()
	w.submit(fmt.Sprintf("{name: j, nodes: %d}", nodes-8))
	measure("forming")
	measure("running")
	w.state.Nodes["gpu7"].Drained = true
	measure("replacing")
	w.machines["gpu0"].mute, w.run("j").Stop = true, &model.Stop{}
	w.settle()
	measure("roll call")
}
