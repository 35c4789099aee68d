//go:build linux && bench

package crowd

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/agent"
	"github.com/rankcoord/rankcoord/api"
)

// Condition is a state that a node can be in.
type Condition struct {
	what  string
	holds func(*agent.Node) bool
}

// The conditions that name no job.
var (
	Registered   = Condition{"be registered", func(n *agent.Node) bool { return n.Snapshot().Registered }}
	Unregistered = Condition{"be unregistered", func(n *agent.Node) bool { return !n.Snapshot().Registered }}
	Jobless      = Condition{"have no job", func(n *agent.Node) bool { return len(n.Jobs()) == 0 }}
)

// Holding is the condition of a node that would give its workers the assignments of a generation, or of a later one.
func Holding(job string, generation int64) Condition {
	return Condition{fmt.Sprintf("hold generation %d of %s", generation, job), func(n *agent.Node) bool {
		return slices.ContainsFunc(n.Jobs(), func(j api.Job) bool {
			return j.Name == job && j.State == api.Running && j.Generation >= generation
		})
	}}
}

// Time returns how long it takes from the call of act until count of the nodes have come to a condition.
func (c *Nodes) Time(count int, want Condition, observe Observer, act func()) time.Duration {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	arrivals := newCountdown(count)
	var started sync.WaitGroup
	started.Add(len(c.nodes))
	for _, n := range c.nodes {
		go func() {
			started.Done()
			if want.await(ctx, n) {
				arrivals.arrive()
			}
		}()
	}
	started.Wait()
	return arrivals.time(ctx, c.t, fmt.Sprintf("%d nodes to %s", count, want.what), observe, act)
}

// Await returns once every node has come to a condition.
func (c *Nodes) Await(want Condition) {
	c.t.Helper()
	c.Time(len(c.nodes), want, Unobserved, func() {})
}

func (c Condition) await(ctx context.Context, n *agent.Node) bool {
	for {
		changed := n.Changed("")
		if c.holds(n) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}
