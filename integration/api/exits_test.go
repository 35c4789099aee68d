//go:build linux

package api

import (
	"fmt"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestReportsAndWorkerIDs(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t).WithCoordinator()
	c.Run("the earliest error is blamed", checkEarliestError)
	c.Run("a report with no uid touches no other job", checkReportsWithoutUID)
	c.Run("ids from an ended generation give way", checkReplacedWorkerIDs)
}

func checkEarliestError(c *rig.Cluster) {
	first, second := c.Agent("blame1", "--simulate", "gpu=2"), c.Agent("blame2", "--simulate", "gpu=2")
	c.Form("blame", "blame[1-2]", "nodes: 2, max_restarts: 0")
	// The job cannot fail until this node has answered the roll call.
	second.Kill()
	report := func(server wire.Caller, rank int, body string) {
		server.Do(c.T, fmt.Sprintf("POST /v1/jobs/blame/exit?generation=1&status=137&rank=%d", rank), body).Expect(200)
	}
	report(c.Worker(first), 0, `{"time": "2001-01-01T00:00:01Z", "peer_lost": true}`)
	report(c.Worker(first), 1, `{"time": "2001-01-01T00:00:03Z"}`)
	report(c.Admin(), 3, `{"time": "2001-01-01T00:00:02Z", "out_of_memory": true}`)
	report(c.Admin(), 2, "")
	c.RestartAgent(second)
	c.AwaitReason("blame", api.Failed, "rank 3 on blame2 was killed by the kernel's out-of-memory killer")
}

func checkReportsWithoutUID(c *rig.Cluster) {
	agent := c.Agent("again", "--simulate", "gpu=1")
	const report = "POST /v1/jobs/again/exit?generation=1&rank=0&status="
	earlier := c.Form("again", "again", "nodes: 1")
	c.Worker(agent).Do(c.T, report+"0").Expect(200)
	c.AwaitJob("again", api.Succeeded, 1)

	// The first earlier job has finished, and the second is deleted while it runs.
	for range 2 {
		c.Admin().Do(c.T, "DELETE /v1/jobs/again").Expect(200)
		job := c.Form("again", "again", "nodes: 1")
		for range 2 { // before the rank has fetched, and after
			for _, server := range []wire.Caller{c.Worker(agent), c.Admin()} {
				server.Do(c.T, report+"0").Expect(409, "add uid=")
				server.Do(c.T, report+"1").Expect(409, "add uid=")
				server.Do(c.T, report+"0&uid="+earlier.UID).Expect(410)
			}
			c.Equal("the generation", c.Assignment(agent, "again", 0).Generation, int64(1))
		}
		earlier = job
	}
	c.Worker(agent).Do(c.T, report+"0&uid="+earlier.UID).Expect(200)
	c.AwaitJob("again", api.Succeeded, 1)
}

func checkReplacedWorkerIDs(c *rig.Cluster) {
	agent := c.Agent("replaced", "--simulate", "gpu=3")
	c.Form("replaced", "replaced", "nodes: 1")
	ask := func(server wire.Caller, id string, generation int) wire.Answer {
		return server.Do(c.T, fmt.Sprintf("PUT /v1/jobs/replaced/workers/%s?node=replaced&wait=90s&after=%d", id, generation-1))
	}
	expect := func(server wire.Caller, id string, generation, localRank int) {
		c.T.Helper()
		c.Equal("the local rank of "+id, wire.Decode[api.Assignment](ask(server, id, generation)).LocalRank, localRank)
	}
	expect(c.Worker(agent), "replaced", 1, 0)
	expect(c.Worker(agent), "survivor", 1, 1)
	c.Exit(agent, "replaced", 1, 0, 137)

	expect(c.Worker(agent), "survivor", 2, 1)
	expect(c.Worker(agent), "late", 2, 2)
	expect(c.Admin(), "replacement", 2, 0)
	ask(c.Worker(agent), "replaced", 2).Expect(409, "all 3 local ranks")
	c.RestartAgent(agent)
	for _, server := range []wire.Caller{c.Worker(agent), c.Admin()} {
		ask(server, "replaced", 2).Expect(409, "all 3 local ranks")
		expect(server, "replacement", 2, 0)
		expect(server, "survivor", 2, 1)
	}
}
