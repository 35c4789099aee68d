//go:build linux && bench

package bench

import (
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// results outlives TestBench, so that the table comes after all that go test prints of it.
var results report.Table

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		fmt.Fprintln(os.Stderr, play(role, os.Args[1:]))
		os.Exit(1)
	}
	rig.MainAlone(m)
	fmt.Print(results.String())
}

// suite is what every benchmark is given.
type suite struct {
	settings
	*report.Table
	// spans counts the profiled spans, by name.
	spans map[string]int
}

func TestBench(t *testing.T) {
	s := &suite{settings: readSettings(t), Table: &results, spans: map[string]int{}}
	s.Heading = describeMachine(t)
	if s.quick {
		s.Heading = append(s.Heading, "The quick form, with only the headline figures; `make bench-full` has them all")
	}
	if s.profiles != "" {
		s.Heading = append(s.Heading, "Profiled, which slows everything; the crowds' coordinator was the benchmark's own binary")
	}
	for _, b := range s.benchmarks() {
		passed := t.Run(b.name, func(t *testing.T) {
			if s.quick && !b.headline {
				t.Skip("only `make bench-full` has this")
			}
			b.run(t)
		})
		if !passed {
			s.Broke(b.name)
		}
	}
}

type benchmark struct {
	name string
	run  func(*testing.T)
	// headline puts it in the quick form.
	headline bool
}

func (s *suite) benchmarks() []benchmark {
	return []benchmark{
		{"form", s.form, false},
		{"scale", s.scale, true},
		{"hosted", s.hosted, true},
		{"change", s.change, true},
		{"jobs", s.jobs, true},
		{"frameworks", s.frameworks, true},
		{"million", s.million, true},
		{"interfaces", s.interfaces, false},
		{"bytes", s.bytes, false},
		{"serve", s.serve, false},
		{"idle", s.idle, false},
		{"memory", s.memory, false},
		{"herd", s.herd, false},
		{"groups", s.groups, false},
		{"placement", s.placement, false},
		{"torchrun", s.torchrun, false},
		{"restart", s.restart, true},
		{"host", s.host, true},
		{"tcpstore", s.tcpstore, false},
		{"hangs", s.hangs, true},
		{"failover", s.failover, false},
		{"saturation", s.saturation, false},
		{"gossip", s.gossip, false},
		{"churn", s.churn, false},
	}
}

// trial runs one part of a benchmark, and stops all that it started before the next begins.
func trial(t *testing.T, name string, run func(*testing.T)) {
	t.Helper()
	if !t.Run(name, run) {
		t.FailNow()
	}
	debug.FreeOSMemory()
}
