package planner

import (
	"fmt"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

// BenchmarkStep measures one step over 16,384 nodes of eight GPUs each, with any search that it needs already run.
// The step looks either at everything, or at what a change to one node calls for.
func BenchmarkStep(b *testing.B) {
	const nodes = 16384
	w := newWorld(b)
	for i := range nodes {
		w.add(fmt.Sprint("gpu", i), 8)
	}
	var oneNode model.Touched
	oneNode.Node("gpu1")
	measure := func(name string) {
		planner := New(w.planner.Config, w.now.Add(-time.Hour))
		for _, c := range []struct {
			name    string
			touched model.Touched
		}{{"all", model.Touched{All: true}}, {"one node", oneNode}} {
			b.Run(name+"/"+c.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					b.StopTimer()
					for _, search := range planner.Step(w.now, w.state, c.touched, w.sight).Searches {
						search.Run()
					}
					b.StartTimer()
					planner.Step(w.now, w.state, c.touched, w.sight)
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
