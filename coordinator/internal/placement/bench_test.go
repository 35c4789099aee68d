package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

const benchNodes = 16384

func benchCluster(n int) []Node { return unevenCluster(rand.New(rand.NewPCG(1, 8)), n, 32, 8, true) }

// regularCluster has 32 nodes to a leaf and 16 leaves to a spine.
func regularCluster(n int) []Node {
	nodes := make([]Node, n)
	for i := range nodes {
		nodes[i] = Node{Name: fmt.Sprint("n", i), Ranks: 8, Path: []string{fmt.Sprint("spine", i/512), fmt.Sprint("leaf", i/32)}}
	}
	return nodes
}

func BenchmarkByNearness(b *testing.B) {
	nodes := regularCluster(1026)
	for b.Loop() {
		ByNearness(nodes[:1024], nodes[1024:])
	}
}

func BenchmarkPlace(b *testing.B) {
	flat, mixed := benchCluster(benchNodes), benchCluster(benchNodes+2048)
	for i := range flat {
		flat[i].Path, flat[i].NVLink = nil, ""
	}
	for i := 0; i < len(mixed); i += 5 {
		mixed[i].Ranks = 4 + i%4
	}
	dense, experts := Spec{Layout: parallel("tp=8,cp=2,pp=16")}, Spec{Layout: parallel("tp=8,ep=64,etp=1,pp=16")}
	kept := Spec{experts.Layout, keep("tp", "node", "ep", "tier1")}
	for _, bb := range []struct {
		name  string
		nodes []Node
		count int
		spec  Spec
	}{
		{"regular-1024", regularCluster(1025), 1024, Spec{Layout: parallel("tp=8,pp=16")}},
		{"name-order", flat, benchNodes, dense},
		{"all", benchCluster(benchNodes), benchNodes, dense},
		{"choose", benchCluster(benchNodes + 2048), benchNodes, dense},
		{"experts", benchCluster(benchNodes + 2048), benchNodes, experts},
		{"keep-within", benchCluster(benchNodes + 2048), benchNodes, kept},
		{"mixed-sizes", mixed, benchNodes, dense},
		{"exhaustive", cluster(8, "s/a@x s/a@y s/b@x s/b@y t/a@x t/a@y t/b@x t/b@y"), 8, Spec{Layout: parallel("tp=16,pp=2")}},
	} {
		b.Run(bb.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Place(bb.nodes, bb.count, bb.spec); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkReport(b *testing.B) {
	nodes, layout := benchCluster(benchNodes), parallel("tp=8,ep=64,etp=1,pp=16")
	for b.Loop() {
		if _, err := Report(nodes, layout); err != nil {
			b.Fatal(err)
		}
	}
}

// Half of a job's nodes are lost, in whole NVLink domains.
func BenchmarkReplacements(b *testing.B) {
	nodes := benchCluster(benchNodes + 1024)
	spec := Spec{parallel("tp=8,ep=64,etp=1"), keep("ep", "nvlink")}
	order, err := Place(nodes, 1024, spec)
	if err != nil {
		b.Fatal(err)
	}
	plan, seats := pick(nodes, order), upTo(512)
	candidates := pick(nodes, slices.DeleteFunc(upTo(len(nodes)), func(i int) bool { return slices.Contains(order, i) }))
	for b.Loop() {
		if _, ok := Replacements(plan, seats, candidates, nil, spec); !ok {
			b.Fatal("no replacements")
		}
	}
}
