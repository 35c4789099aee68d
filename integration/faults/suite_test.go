//go:build linux && system

package faults

import (
	"context"
	"fmt"
	"maps"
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

// TestSystemHostFaults causes each kind of fault once in a job that its launchers host.
func TestSystemHostFaults(t *testing.T) {
	var labs sync.WaitGroup
	for name, kinds := range hostFaults {
		labs.Go(func() {
			t.Run(name, func(t *testing.T) {
				inHostLab(t, 1, func(l *hostLab) {
					for _, kind := range kinds {
						l.suffer(kind.name, kind)
					}
				})
			})
		})
	}
	labs.Wait()
}

// faultsInARow keeps a soak, in which no generation lasts, from being taken for a crash loop
// and slowed down or given up. A restart that a user asks for clears a job's record.
const faultsInARow = 4

// TestSystemSoak causes COORD_SOAK_FAULTS faults, drawn at random with COORD_SOAK_SEED.
func TestSystemSoak(t *testing.T) {
	count, seed := soakSetting(t, "COORD_SOAK_FAULTS", 2), soakSetting(t, "COORD_SOAK_SEED", 1)
	kinds := slices.Concat(nodeFaults, controlFaults)
	inFaultLab(t, seed, func(l *faultLab) {
		for i := range count {
			if i > 0 && i%faultsInARow == 0 {
				l.suffer("a restart of every job", faultKind{inject: (*faultLab).restartJobs})
			}
			kind := kinds[l.rand.IntN(len(kinds))]
			l.suffer(fmt.Sprintf("%s (fault %d of seed %d)", kind.name, i+1, seed), kind)
		}
	})
}

// TestSystemSoakHosted is TestSystemSoak for a job that its launchers host.
func TestSystemSoakHosted(t *testing.T) {
	count, seed := soakSetting(t, "COORD_SOAK_FAULTS", 1), soakSetting(t, "COORD_SOAK_SEED", 1)
	var kinds []hostFault
	for _, group := range slices.Sorted(maps.Keys(hostFaults)) {
		kinds = append(kinds, hostFaults[group]...)
	}
	inHostLab(t, seed, func(l *hostLab) {
		for i := range count {
			if i > 0 && i%faultsInARow == 0 {
				l.suffer("a restart", hostFault{inject: (*hostLab).restartJob})
			}
			kind := kinds[l.rand.IntN(len(kinds))]
			l.suffer(fmt.Sprintf("%s (fault %d of seed %d)", kind.name, i+1, seed), kind)
		}
	})
}

func (l *faultLab) suffer(name string, kind faultKind) {
	l.T.Helper()
	before := maps.Clone(l.Plans)
	l.Endure(name, func(f *history.Fault) {
		l.Retry("every node to be let in", func(ctx context.Context) error { return pardonFlappers(ctx, l.Client()) })
		kind.inject(l, f)
	})
	for job, plan := range before {
		if now := l.Plans[job]; now.UID != plan.UID || now.Generation != plan.Generation {
			for rank := range plan.WorldSize {
				l.writers.awaitGone(l.writers.Writer(plan.UID, plan.Generation, rank))
			}
		}
	}
	l.awaitWriters()
	if broken := l.writers.Check(); len(broken) > 0 {
		l.T.Fatalf("after %s: %v", name, broken)
	}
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
