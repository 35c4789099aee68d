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
	if s.profiles != "" {
		s.Heading = append(s.Heading, "Profiled, which slows everything; the crowds' coordinator was the benchmark's own binary")
	}
	for _, benchmark := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"form", s.form},
		{"scale", s.scale},
		{"change", s.change},
		{"bytes", s.bytes},
		{"serve", s.serve},
		{"idle", s.idle},
		{"memory", s.memory},
		{"herd", s.herd},
		{"groups", s.groups},
		{"placement", s.placement},
		{"torchrun", s.torchrun},
		{"restart", s.restart},
		{"host", s.host},
		{"tcpstore", s.tcpstore},
		{"hangs", s.hangs},
		{"failover", s.failover},
		{"saturation", s.saturation},
		{"gossip", s.gossip},
		{"churn", s.churn},
	} {
		if !t.Run(benchmark.name, benchmark.run) {
			s.Broke(benchmark.name)
		}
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
