//go:build linux && bench

package crowd

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Launchers is a crowd of simulated launchers of one hosted job. It stops when the test ends.
type Launchers struct {
	t testing.TB
	// ctx ends with the test, or with the error of a launcher that has given up.
	ctx context.Context

	gate    chan struct{}
	started *countdown
}

// GatherLaunchers prepares launchers that all have one command line. None connects to anything before Form.
func GatherLaunchers(t testing.TB, cfg Config, line []string) *Launchers {
	t.Helper()
	ctx, fail := context.WithCancelCause(t.Context())
	c := &Launchers{t: t, ctx: ctx, gate: make(chan struct{}), started: newCountdown(cfg.Size)}
	log := newLogger(t)
	var running sync.WaitGroup
	t.Cleanup(func() {
		fail(nil)
		running.Wait()
	})
	for i := range cfg.Size {
		l, err := NewLauncher(ctx, Name(i), cfg.Secret, line, log)
		if err != nil {
			t.Fatal(err)
		}
		arrive := sync.OnceFunc(c.started.arrive)
		running.Go(func() {
			select {
			case <-c.gate:
				fail(fmt.Errorf("the launcher %s has ended: %w", Name(i), l.Run(ctx, func([]api.Assignment) { arrive() })))
			case <-ctx.Done():
			}
		})
	}
	return c
}

// Form returns how long it takes all the launchers, at once, to join, until the last has its workers' assignments.
func (c *Launchers) Form(observe Observer) time.Duration {
	c.t.Helper()
	return c.started.time(c.ctx, c.t, "the launchers to start their workers", observe, func() { close(c.gate) })
}
