//go:build linux && bench

package bench

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// This file runs the benchmarks that live beside their packages, and reads their output.

func (s *suite) groups(t *testing.T) {
	binary := compileTests(t, "groups")
	for _, b := range []struct {
		name, what string
		goal       time.Duration
	}{
		{"BenchmarkWriteRank", "One rank's groups as JSON, of 131,072 ranks", 5 * time.Millisecond},
		{"BenchmarkWriteAll", "Every group as JSON, of 131,072 ranks", 400 * time.Millisecond},
	} {
		var product, naive times
		for range s.repeats {
			naive.add(t, b.name+"Naive", s.timeBenchmark(t, binary, b.name+"Naive"))
			product.add(t, b.name, s.timeBenchmark(t, binary, b.name))
		}
		s.Add(report.Row{
			What:   fmt.Sprintf("%s (median of %d)", b.what, s.repeats),
			Figure: product.median(), Baseline: naive.median(), Goal: report.AtMost(report.Time(b.goal)),
		})
	}
	s.Note("Groups: tp=8, pp=16 and cp=2. The baseline, also in Go, enumerates every group and uses encoding/json.")
}

func (s *suite) placement(t *testing.T) {
	binary, goal := compileTests(t, "coordinator/internal/placement"), report.AtMost(report.Time(500*time.Millisecond))
	for _, b := range []struct{ name, what string }{
		{"all", "Place 16,384 nodes on an uneven network"},
		{"name-order", "Place 16,384 nodes with no topology"},
		{"choose", "Place 16,384 nodes, chosen from 18,432"},
		{"experts", "Place 16,384 nodes, chosen, with experts"},
		{"keep-within", "Place 16,384 nodes, chosen, with keep_within"},
		{"mixed-sizes", "Place 16,384 nodes, chosen, of mixed sizes"},
		{"exhaustive", "Place 8 nodes, by trying every order"},
	} {
		trial(t, b.name, func(t *testing.T) {
			var took times
			for range s.repeats {
				took.add(t, "placed", s.timeBenchmark(t, binary, "BenchmarkPlace/"+b.name))
			}
			s.Add(report.Row{What: fmt.Sprintf("%s (median of %d)", b.what, s.repeats), Figure: took.median(), Goal: goal})
		})
	}
}

func (s *suite) gossip(t *testing.T) {
	binary := compileTests(t, "internal/gossip")
	t.Logf("gossiping for %v, once the pool has formed", s.gossipSpan)
	pool := rig.Start(t, append(rig.Env(t), "COORD_BENCH_GOSSIP="+s.gossipSpan.String()), binary, "-test.run=^TestGossipPool$")
	const forming = 15 * time.Minute // more than that test itself allows
	select {
	case <-pool.Done():
	case <-time.After(forming + s.gossipSpan):
		t.Fatal("the pool's test has not ended")
	}
	output := pool.Stdout()
	t.Log(output)
	losses := numberAfter(t, output, "false losses")
	if losses == 0 { // a loss fails that test, and is only a miss here
		pool.Succeed()
	}
	s.Add(report.Row{
		What:   fmt.Sprintf("Gossip among a pool of 32 real nodes and a leader: false losses in %v", s.gossipSpan),
		Figure: report.Count(losses), Goal: report.AtMost(report.Count(0)),
	})
	s.Add(report.Row{What: "  sent by each node in a second", Figure: report.Bytes(numberAfter(t, output, "bytes per node per second"))})
	s.Add(report.Row{What: "  memory of each node", Figure: report.Bytes(1024 * numberAfter(t, output, "memory per node KiB"))})
	s.Note("Gossip: one full pool in one process, encrypted, on real sockets. Traffic is without IP, UDP and TCP headers; memory is live heap and stacks.")
}

// compileTests builds a package's tests, so that no compiler runs beside them.
func compileTests(t *testing.T, pkg string) (binary string) {
	binary = filepath.Join(t.TempDir(), "bench.test")
	rig.Tool(t, rig.Root(pkg), "go", "test", "-tags=bench", "-c", "-o", binary)
	return binary
}

// timeBenchmark returns the time of one of a Go benchmark's iterations.
func (s *suite) timeBenchmark(t *testing.T, binary, name string) time.Duration {
	printed := rig.Tool(t, "", binary, "-test.run=^$", "-test.bench=^"+name+"$", "-test.benchtime="+s.span(500*time.Millisecond).String())
	return time.Duration(numberAfter(t, printed, name+`(?:-\d+)?\s+\d+`))
}

// numberAfter returns the number that follows a pattern at the start of a line.
func numberAfter(t *testing.T, text, pattern string) float64 {
	t.Helper()
	match := regexp.MustCompile(`(?m)^` + pattern + `\s+(\S+)`).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no line begins with %s in:\n%s", pattern, text)
	}
	number, err := strconv.ParseFloat(match[1], 64)
	rig.Must(t, err)
	return number
}
