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
		s.Heading = append(s.Heading, "The quick form, with few rounds of the headline figures; `make bench-full` has them all")
	}
	if s.profiles != "" {
		s.Heading = append(s.Heading, "Profiled, which slows everything; the crowds' coordinator was the benchmark's own binary")
	}
	for _, b := range s.benchmarks() {
		if s.quick {
			s.repeats, s.largeRepeats = b.quickRounds, b.quickRounds
		}
		passed := t.Run(b.name, func(t *testing.T) {
			if s.repeats == 0 {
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
	// quickRounds is how many rounds the quick form has of it. With none it is left out.
	quickRounds int
}

func (s *suite) benchmarks() []benchmark {
	return []benchmark{
		{"form", s.form, 0},
		{"scale", s.scale, 1},
		{"hosted", s.hosted, 3},
		{"change", s.change, 1},
		{"jobs", s.jobs, 1},
		{"million", s.million, 1},
		{"interfaces", s.interfaces, 0},
		{"bytes", s.bytes, 0},
		{"serve", s.serve, 0},
		{"idle", s.idle, 0},
		{"memory", s.memory, 0},
		{"herd", s.herd, 0},
		{"groups", s.groups, 0},
		{"placement", s.placement, 0},
		{"torchrun", s.torchrun, 0},
		{"restart", s.restart, 1},
		{"host", s.host, 1},
		{"tcpstore", s.tcpstore, 0},
		{"hangs", s.hangs, 1},
		{"failover", s.failover, 0},
		{"saturation", s.saturation, 0},
		{"gossip", s.gossip, 0},
		{"churn", s.churn, 0},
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
