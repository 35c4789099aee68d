package placement

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankcoord/rankcoord/api"
)

func TestReport(t *testing.T) {
	got, err := Report(sized(cluster(0, "s/a@x s/b@x s/b s/b s/b s/b@y"), 3, 1, 1, 1, 1, 1), meshes("dp=-1,tp=2"))
	if err != nil {
		t.Fatal(err)
	}
	tiers := func(node, nvlink, leaf int) []api.TierCrossing {
		return []api.TierCrossing{
			{Tier: "node", Crossing: node}, {Tier: "nvlink", Crossing: nvlink}, {Tier: "tier0", Crossing: leaf}, {Tier: "tier1"},
		}
	}
	want := map[string]api.Locality{
		"default_group": {Kind: "default_group", Groups: 1, Crossing: 1, Tiers: tiers(1, 1, 1)},
		"dp":            {Kind: "dp", Groups: 2, Crossing: 2, Tiers: tiers(2, 2, 2)},
		"tp":            {Kind: "tp", Groups: 4, InNode: 1, InDomain: 2, Crossing: 1, Tiers: tiers(3, 2, 1)},
	}
	byKind := map[string]api.Locality{}
	for _, loc := range got {
		byKind[loc.Kind] = loc
	}
	if diff := cmp.Diff(want, byKind); diff != "" {
		t.Error(diff)
	}
}

func TestReportAgreesWithOracle(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 4))
		nodes, spec := messyCluster(r, 1+r.IntN(24)), randomSpec(r)
		o := newOracle(nodes, spec)
		holders := o.holders(upTo(len(nodes)))
		report, err := Report(nodes, spec.Layout)
		if (err == nil) != (holders != nil) || len(report) != len(o.groups[len(holders)]) {
			t.Fatalf("seed %d: got %d kinds, %v", seed, len(report), err)
		}
		for _, loc := range report {
			for _, got := range loc.Tiers {
				if want := o.crossing(holders, loc.Kind, got.Tier); got.Crossing != want {
					t.Errorf("seed %d: %s: got %v, want %d", seed, loc.Kind, got, want)
				}
			}
		}
	}
}
