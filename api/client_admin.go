package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Cluster describes the coordinator's cluster.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	return call[Cluster](ctx, c, request{method: http.MethodGet, path: "/v1/cluster"})
}

// Submit creates a job for daemon agents. The same spec again changes nothing,
// and a different one under the same name is refused with CodeConflict.
func (c *Client) Submit(ctx context.Context, spec JobSpec) (Job, error) {
	r := JobRef{Name: spec.Name}.request(http.MethodPut, "")
	r.body = spec
	return call[Job](ctx, c, r)
}

// Join is Submit for a launcher. It also replaces an earlier job of the same
// name that is over, or whose launchers are all gone.
func (c *Client) Join(ctx context.Context, spec JobSpec) (Job, error) {
	r := JobRef{Name: spec.Name}.request(http.MethodPost, "/join")
	r.body, r.wait = spec, 30*time.Second
	return call[Job](ctx, c, r)
}

// Job returns a job's status.
func (c *Client) Job(ctx context.Context, job JobRef) (Job, error) {
	return call[Job](ctx, c, job.request(http.MethodGet, ""))
}

// AwaitJob returns a job's status as soon as its Revision is past the given
// one, or as it stands once wait has passed.
func (c *Client) AwaitJob(ctx context.Context, job JobRef, revision int64, wait time.Duration) (Job, error) {
	r := job.request(http.MethodGet, "")
	r.query.Set("revision", strconv.FormatInt(revision, 10))
	r.wait = wait
	return call[Job](ctx, c, r)
}

// Jobs lists a coordinator's jobs, or those that have ranks on an agent's node.
func (c *Client) Jobs(ctx context.Context) ([]Job, error) {
	list, err := call[struct{ Jobs []Job }](ctx, c, request{method: http.MethodGet, path: "/v1/jobs"})
	return list.Jobs, err
}

// Delete removes a job, whatever its state.
func (c *Client) Delete(ctx context.Context, job JobRef) error {
	return c.do(ctx, job.request(http.MethodDelete, ""), nil)
}

// Restart ends one generation of a job, and does nothing if that has already passed.
func (c *Client) Restart(ctx context.Context, job JobRef, generation int64) error {
	r := job.request(http.MethodPost, "/restart")
	r.query.Set("generation", strconv.FormatInt(generation, 10))
	return c.do(ctx, r, nil)
}

// Plan returns a job's latest plan, also when its generation has ended.
func (c *Client) Plan(ctx context.Context, job JobRef) (Plan, error) {
	plan, nodes, err := MapPlan(ctx, c, job, func(n PlanNode) PlanNode { return n })
	plan.Nodes = nodes
	return plan, err
}

// Ranks returns every assignment of a job's latest plan, without the environment.
func (c *Client) Ranks(ctx context.Context, job JobRef) ([]Assignment, error) {
	list, err := call[struct{ Ranks []Assignment }](ctx, c, job.request(http.MethodGet, "/ranks"))
	return list.Ranks, err
}

// Nodes lists the cluster's nodes in the natural order of their names.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	return MapNodes(ctx, c, func(n Node) Node { return n })
}

// Drain moves a node's ranks elsewhere and keeps new ones off it. node may be a hostlist.
func (c *Client) Drain(ctx context.Context, node string) error { return c.DrainFor(ctx, node, "") }

// DrainFor is Drain with a reason, which is shown wherever the drain is.
func (c *Client) DrainFor(ctx context.Context, node, reason string) error {
	r := request{method: http.MethodPut, path: drainPath(node)}
	if reason != "" {
		r.query = url.Values{"reason": {reason}}
	}
	return c.do(ctx, r, nil)
}

// Forget removes every record of a node that has gone for good. node may be a hostlist.
func (c *Client) Forget(ctx context.Context, node string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: nodePath(node)}, nil)
}

// Undrain puts a node back in service and clears its devices' faults. node may be a hostlist.
func (c *Client) Undrain(ctx context.Context, node string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: drainPath(node)}, nil)
}

func nodePath(node string) string  { return "/v1/nodes/" + url.PathEscape(node) }
func drainPath(node string) string { return nodePath(node) + "/drain" }

// Events returns the events after a sequence number, oldest first, waiting for
// that long if there are none. An empty job means those of the whole cluster.
func (c *Client) Events(ctx context.Context, job string, after int64, wait time.Duration) ([]Event, error) {
	r := request{method: http.MethodGet, path: "/v1/events", query: url.Values{}, wait: wait}
	r.query.Set("after", strconv.FormatInt(after, 10))
	if job != "" {
		r.query.Set("job", job)
	}
	list, err := call[struct{ Events []Event }](ctx, c, r)
	return list.Events, err
}
