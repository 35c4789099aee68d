//go:build linux && bench

package bench

import (
	"math"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// settings are the variables that the package's comment describes.
type settings struct {
	nodes, large, share   int
	repeats, largeRepeats int
	largeTimeout, longest time.Duration

	saturationSpan, gossipSpan, churnSpan time.Duration

	profiles string
	quick    bool
}

func readSettings(t *testing.T) settings {
	quick, repeats := os.Getenv("COORD_BENCH_QUICK") != "", 5
	if quick {
		repeats = 3
	}
	s := settings{
		nodes:        setting(t, "NODES", strconv.Atoi, 1024),
		large:        setting(t, "LARGE", strconv.Atoi, 16384),
		share:        setting(t, "SHARE", strconv.Atoi, 16),
		repeats:      setting(t, "REPEATS", strconv.Atoi, repeats),
		largeRepeats: setting(t, "LARGE_REPEATS", strconv.Atoi, 3),
		largeTimeout: setting(t, "LARGE_TIMEOUT", time.ParseDuration, time.Minute),
		longest:      setting(t, "LONG", time.ParseDuration, math.MaxInt64),
		profiles:     os.Getenv("COORD_BENCH_PROFILE"),
		quick:        quick,
	}
	s.saturationSpan = s.span(setting(t, "SATURATION", time.ParseDuration, 10*time.Minute))
	s.gossipSpan = s.span(setting(t, "GOSSIP", time.ParseDuration, 10*time.Minute))
	s.churnSpan = s.span(setting(t, "CHURN", time.ParseDuration, time.Hour))
	if s.nodes%stages != 0 || s.large%stages != 0 {
		t.Fatalf("COORD_BENCH_NODES and COORD_BENCH_LARGE must be multiples of %d, the job's pipeline stages", stages)
	}
	if s.profiles != "" {
		rig.Must(t, os.MkdirAll(s.profiles, 0o755))
	}
	return s
}

// span shortens a measurement to COORD_BENCH_LONG.
func (s settings) span(usual time.Duration) time.Duration { return min(usual, s.longest) }

func setting[T int | time.Duration](t *testing.T, name string, parse func(string) (T, error), usual T) T {
	text := os.Getenv("COORD_BENCH_" + name)
	if text == "" {
		return usual
	}
	value, err := parse(text)
	if err != nil || value <= 0 {
		t.Fatalf("COORD_BENCH_%s is %q, and must be a positive %T", name, text, usual)
	}
	return value
}
