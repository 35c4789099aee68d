//go:build linux && bench

package crowd

import (
	"net"
	"strings"

	"github.com/rankcoord/rankcoord/api"
)

// Supervise has a supervisor connect to every node and leave again. From then on the
// nodes are told of their jobs as those under `coordctl run` and `coordctl work` are.
func (c *Nodes) Supervise() {
	for _, n := range c.nodes {
		ours, theirs := net.Pipe()
		_ = ours.Close()
		n.ServeStream(c.ctx, api.Supervisor{ID: "supervisor", Job: api.JobRef{Name: "none"}}, theirs)
	}
}

// Fail has a member of a job report that rank 0 has crashed, with a traceback of a usual length.
func (c *Nodes) Fail(job api.Job) {
	c.t.Helper()
	traceback := strings.Repeat("  File \"/home/user/project/train.py\", line 120, in step\n    loss = model(batch).mean()\n", 10) + "RuntimeError: out of memory"
	exit := api.Exit{Generation: job.Generation, Status: 1, Output: traceback}
	if err := c.nodes[0].Exit(c.ctx, api.JobRef{Name: job.Name, UID: job.UID}, exit); err != nil {
		c.t.Fatal(err)
	}
}
