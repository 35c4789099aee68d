package placement

import (
	"slices"
	"testing"

	"github.com/rankcoord/rankcoord/groups"
)

func TestKindsHaveTheLayoutsGroups(t *testing.T) {
	for _, layout := range []groups.Layout{
		parallel("tp=2,pp=3"),
		meshes("dp=-1,pp=2,tp=3", "ep=4,edp=-1"),
		{Parallel: &groups.Parallel{TP: 2, CP: 4, HCP: []int{2, 2}, PP: 3, EP: 2, Instances: 2}},
		{Parallel: &groups.Parallel{TP: 2, CP: 2, PP: 2, Order: "dp-cp-ep-tp-pp"}},
	} {
		m, err := groups.New(layout, 96)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range m.Kinds() {
			k := newKind(m, name)
			var want [][]int32
			for g := range m.OfKind(name) {
				var ranks []int32
				for _, rank := range g.Ranks {
					ranks = append(ranks, int32(rank))
				}
				want = append(want, ranks)
			}
			got := slices.SortedFunc(slices.Chunk(k.ranks, k.size), slices.Compare)
			slices.SortFunc(want, slices.Compare)
			if k.size > 1 && !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%s: got %v, want %v", name, got, want)
			}
		}
	}
}
