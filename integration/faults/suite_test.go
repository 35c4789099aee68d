//go:build linux && system

package faults

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/history"
)

// TestSystemFaults causes each kind of fault once. The labs mostly wait for
// timeouts, so they run side by side, but not beside other tests.
func TestSystemFaults(t *testing.T) {
	var labs sync.WaitGroup
	for name, kinds := range map[string][]faultKind{"nodes": nodeFaults, "control_plane": controlFaults} {
		labs.Go(func() {
			t.Run(name, func(t *testing.T) {
				inFaultLab(t, 1, func(l *faultLab) {
					for _, kind := range kinds {
						l.suffer(kind.name, kind)
					}
				})
			})
		})
	}
	labs.Wait()
}

// TestSystemSoak causes COORD_SOAK_FAULTS faults, drawn at random with COORD_SOAK_SEED.
func TestSystemSoak(t *testing.T) {
	count, seed := soakSetting(t, "COORD_SOAK_FAULTS", 2), soakSetting(t, "COORD_SOAK_SEED", 1)
	kinds := slices.Concat(nodeFaults, controlFaults)
	inFaultLab(t, seed, func(l *faultLab) {
		for i := range count {
			kind := kinds[l.rand.IntN(len(kinds))]
			l.suffer(fmt.Sprintf("%s (fault %d of seed %d)", kind.name, i+1, seed), kind)
		}
	})
}

func (l *faultLab) suffer(name string, kind faultKind) {
	l.T.Helper()
	l.Endure(name, func(f *history.Fault) {
		l.pardonFlappers()
		kind.inject(l, f)
	})
}

func soakSetting(t *testing.T, variable string, otherwise uint64) uint64 {
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s is %q, and must be a whole number", variable, text)
	}
	return value
}
