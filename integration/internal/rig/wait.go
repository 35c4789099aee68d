//go:build linux

package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Patience is how long a test waits for anything. It is no speed goal.
const Patience = 90 * time.Second

// Eventually returns once check has returned nil, and fails the test with its last error if it never does.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	poll, deadline := time.NewTicker(20*time.Millisecond), time.Now().Add(Patience)
	defer poll.Stop()
	for err := check(); err != nil; err = check() {
		if (<-poll.C).After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

// Retry repeats a request that the cluster may be in no state to take yet.
func (c *Cluster) Retry(what string, request func(context.Context) error) {
	c.T.Helper()
	Eventually(c.T, what, func() error { return request(c.T.Context()) })
}

// AwaitJobThat returns a job's status once it is as described, as in "to have a spare".
func (c *Cluster) AwaitJobThat(name, description string, is func(api.Job) bool) (job api.Job) {
	c.T.Helper()
	c.Retry("job "+name+" "+description, func(ctx context.Context) (err error) {
		if job, err = c.Client().Job(ctx, api.JobRef{Name: name}); err == nil && !is(job) {
			err = fmt.Errorf("it is %s in generation %d: %s", job.State, job.Generation, job.Reason)
		}
		return err
	})
	return job
}

// AwaitJob returns a job's status once it has a state and at least a generation.
func (c *Cluster) AwaitJob(name string, state api.JobState, generation int64) api.Job {
	c.T.Helper()
	return c.AwaitJobThat(name, fmt.Sprintf("to be %s in generation %d", state, generation), func(job api.Job) bool {
		return job.State == state && job.Generation >= generation
	})
}

// AwaitReason returns a job's status once it has a state, and all the fragments in its reason.
func (c *Cluster) AwaitReason(name string, state api.JobState, fragments ...string) api.Job {
	c.T.Helper()
	return c.AwaitJobThat(name, fmt.Sprintf("to be %s for %q", state, fragments), func(job api.Job) bool {
		return job.State == state && !slices.ContainsFunc(fragments, func(f string) bool { return !strings.Contains(job.Reason, f) })
	})
}

// AwaitNode returns a node once it is as described, as in "to be lost".
func (c *Cluster) AwaitNode(name, description string, is func(api.Node) bool) (node api.Node) {
	c.T.Helper()
	c.Retry(name+" "+description, func(ctx context.Context) error {
		nodes, err := c.Client().Nodes(ctx)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(nodes, func(n api.Node) bool { return n.Name == name })
		if at < 0 {
			return errors.New("it is not listed")
		}
		if node = nodes[at]; !is(node) {
			return fmt.Errorf("it is %+v", node)
		}
		return nil
	})
	return node
}

// AwaitReadyNode returns a node once it is ready.
func (c *Cluster) AwaitReadyNode(name string) api.Node {
	c.T.Helper()
	return c.AwaitNode(name, "to be ready", func(n api.Node) bool { return n.State == api.Ready })
}

// AwaitLeader returns the one of some coordinators that leads.
func AwaitLeader(t *testing.T, coordinators ...*Server) (leader *Server) {
	t.Helper()
	Eventually(t, "a leader", func() error {
		for _, leader = range coordinators {
			if cluster, err := leader.Client.Cluster(t.Context()); err == nil && strings.HasSuffix(cluster.Leader, leader.Addr) {
				return nil
			}
		}
		return fmt.Errorf("none of the %d coordinators leads", len(coordinators))
	})
	return leader
}
