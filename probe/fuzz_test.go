package probe

import (
	"slices"
	"testing"

	"github.com/rankcoord/rankcoord/probe/internal/driver"
)

func FuzzSimulation(f *testing.F) {
	f.Add("gpu=8,vendor=amd", "3 failed Xid 79\n2 busy\n# note\n1 gone\n1 gone")
	f.Add("npu=4,gpu=1,nvlink=a", "9 free")
	f.Fuzz(func(t *testing.T, spec, conditions string) {
		sim, err := parseSimulation(spec, "node")
		if sim == nil || err != nil {
			return
		}
		sim.conditions = ""
		for v, count := range sim.counts {
			all, err := sim.source(v).Read(t.Context())
			if err != nil || len(all) != count {
				t.Fatalf("%d devices (%v); want %d", len(all), err, count)
			}
			if all, _ = applyConditions(all, conditions); !slices.IsSortedFunc(all, driver.ByIndex) {
				t.Errorf("the conditions leave %v", selectIndices(all, nil))
			}
		}
	})
}
