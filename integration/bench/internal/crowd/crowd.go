//go:build linux && bench

// Package crowd puts thousands of a coordinator's clients in one process:
// simulated nodes and launchers, which run the product's own code, and the bare
// etcd clients that they are measured against.
package crowd

import (
	"context"
	"crypto/tls"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/trust"
)

// Patience is how long a crowd waits for anything. It is no speed goal.
const Patience = 5 * time.Minute

// GPUs is what a simulated node usually has, as --simulate spells it.
const GPUs = "gpu=8"

// Config describes a crowd, of nodes, launchers or bare clients alike.
type Config struct {
	// Coordinator is the address of a coordd, and Secret its cluster's.
	Coordinator, Secret string
	Size                int
	// Share is how many members use one connection to etcd.
	Share int
	// Devices is what each node has, as --simulate spells it. By default that is GPUs.
	Devices string
	// Metered gives the node in the middle a connection of its own, for Nodes.Received.
	Metered bool
}

// credentials returns what one connection to etcd needs. Each has its own, so
// that none resumes another's TLS session.
func (c Config) credentials(t testing.TB) *tls.Config {
	secret, err := trust.Parse(c.Secret)
	if err != nil {
		t.Fatal(err)
	}
	return secret.EtcdClientTLS()
}

// countdown tells when the last of a number of members has arrived.
type countdown struct {
	left atomic.Int64
	last chan time.Time
}

func newCountdown(members int) *countdown {
	c := &countdown{last: make(chan time.Time, 1)}
	c.left.Store(int64(members))
	return c
}

func (c *countdown) arrive() {
	if c.left.Add(-1) == 0 {
		c.last <- time.Now()
	}
}

// wait returns the time of the last arrival, and fails the test if ctx or Patience ends first.
func (c *countdown) wait(ctx context.Context, t testing.TB, what string) (last time.Time) {
	t.Helper()
	select {
	case last = <-c.last:
	case <-ctx.Done():
		t.Fatalf("waiting for %s: %v", what, context.Cause(ctx))
	case <-time.After(Patience):
		t.Fatalf("waiting for %s: %d are still missing after %v", what, c.left.Load(), Patience)
	}
	return last
}

// Observer is called when a measured span is about to begin. What it returns is called once the span is over.
type Observer func() (stop func())

// Unobserved is the Observer of a span that is of no interest.
func Unobserved() (stop func()) { return func() {} }

// time returns how long it takes from the call of act to the last arrival.
func (c *countdown) time(ctx context.Context, t testing.TB, what string, observe Observer, act func()) time.Duration {
	t.Helper()
	defer observe()()
	began := time.Now()
	act()
	return c.wait(ctx, t, what).Sub(began)
}
