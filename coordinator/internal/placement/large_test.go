package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rankcoord/rankcoord/groups"
)

// With -v this logs how many groups cross a tier, in name order and once placed.
func TestPlaceBeatsNameOrder(t *testing.T) {
	tests := []struct {
		name                      string
		free, count, slots, ranks int
		linked                    bool
		layout, kind, tier        string
	}{
		{"NVLink racks, all taken", 1024, 1024, 18, 4, true, "tp=16,pp=4", "tp", "nvlink"},
		{"NVLink racks", 1024, 768, 18, 4, true, "tp=4,ep=32,etp=1,pp=4", "ep", "nvlink"},
		{"leaves, all taken", 1024, 1024, 32, 8, false, "tp=8,cp=4,pp=8", "cp", "tier0"},
		{"leaves", 1024, 512, 32, 8, false, "tp=8,pp=8", "dp", "tier1"},
		{"leaves, dp too long for a spine", 1024, 1024, 32, 8, false, "tp=8,pp=4", "pp", "tier0"},
	}
	for _, tt := range tests {
		nodes := unevenCluster(rand.New(rand.NewPCG(1, 5)), tt.free, tt.slots, tt.ranks, tt.linked)
		spec := Spec{Layout: parallel(tt.layout)}
		order, err := Place(nodes, tt.count, spec)
		if err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		o := newOracle(nodes, spec)
		placed, named := o.holders(order), o.holders(upTo(tt.count))
		got, byName := o.crossing(placed, tt.kind, tt.tier), o.crossing(named, tt.kind, tt.tier)
		t.Logf("%s, %d of %d nodes, %s: of %d %s groups, %d cross %s in name order and %d placed",
			tt.name, tt.count, tt.free, tt.layout, len(o.groups[len(placed)][tt.kind]), tt.kind, byName, tt.tier, got)
		if got >= byName || slices.Compare(o.score(order), o.score(upTo(tt.count))) >= 0 {
			t.Errorf("%s: no better than name order", tt.name)
		}
	}
}

// With nodes of one size and nested tiers, the fewest crossings of the fastest
// axis can be counted: each unit has room for so many whole groups.
func TestFastestAxisCrossesAsLittleAsItCan(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 6))
		each, groupCount := oneOf(r, 2, 4, 8, 16), 2*(4+r.IntN(8))
		count := each * groupCount
		nodes := unevenCluster(r, count+r.IntN(count/2), oneOf(r, 6, 18), 2, r.IntN(2) == 0)
		spec := Spec{Layout: parallel(fmt.Sprintf("tp=%d,pp=2", 2*each))}
		order, err := Place(nodes, count, spec)
		if err != nil {
			t.Fatal(err)
		}
		o := newOracle(nodes, spec)
		for _, tier := range o.tiers {
			inUnit, room := map[string]int{}, 0
			for _, unit := range o.units[tier] {
				if inUnit[unit]++; inUnit[unit]%each == 0 {
					room++
				}
			}
			if got, want := o.crossing(o.holders(order), "tp", tier), max(0, groupCount-room); got != want {
				t.Errorf("seed %d: %d groups cross %s, want %d", seed, got, tier, want)
			}
		}
	}
}

func TestKeepWithinOnLargeClusters(t *testing.T) {
	racks := func() []Node { return unevenCluster(rand.New(rand.NewPCG(1, 7)), 300, 18, 4, true) }
	// The whole nodes are too few to make the job alone.
	damaged := racks()
	for i := 0; i < len(damaged); i += 5 {
		damaged[i].Ranks = 2 + i%2
	}
	tests := []struct {
		name  string
		nodes []Node
		count int
		spec  Spec
	}{
		{"experts in a rack", racks(), 128, Spec{parallel("tp=4,ep=32,etp=1,pp=2"), keep("tp", "node", "ep", "nvlink")}},
		{"a slow axis", racks(), 192, Spec{parallel("tp=8,pp=4"), keep("pp", "nvlink")}},
		{"nested rules", racks(), 192, Spec{parallel("tp=16,cp=4"), keep("tp", "nvlink", "tp_cp", "tier1")}},
		{"rules that cut across", racks(), 192, Spec{parallel("tp=8,pp=4"), keep("tp", "nvlink", "pp", "tier1")}},
		{"the whole job", racks()[50:], 80, Spec{KeepWithin: keep(groups.DefaultGroup, "tier1")}},
		{"mixed sizes in a node", damaged, 260, Spec{parallel("tp=2"), keep("tp", "node")}},
		{"mixed sizes in a rack", damaged, 232, Spec{parallel("tp=8"), keep("tp", "nvlink")}},
	}
	for _, tt := range tests {
		o := newOracle(tt.nodes, tt.spec)
		if o.score(upTo(tt.count)) != nil {
			t.Errorf("%s: name order would do", tt.name)
		}
		if order, err := Place(tt.nodes, tt.count, tt.spec); err != nil || o.score(order) == nil {
			t.Errorf("%s: got %v, %v", tt.name, order, err)
		}
	}
}
