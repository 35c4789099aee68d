//go:build linux

package api

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestWorkerRoutes(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t).WithCoordinator()
	c.Run("wait, after and uid", checkWaiting)
	c.Run("format=env", checkScripts)
	c.Run("worker ids", checkWorkerIDs)
	c.Run("coordctl env", checkCtlEnv)
	c.Run("the example in Go", checkGoWorker)
}

// later sends a request now, and returns the way to wait for its answer.
func later(c *rig.Cluster, server wire.Caller, request string) func() wire.Answer {
	var answer wire.Answer
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = server.Try(c.T, request)
		done <- err
	}()
	return func() wire.Answer {
		c.T.Helper()
		c.Must(<-done)
		return answer
	}
}

func checkWaiting(c *rig.Cluster) {
	agent := c.Agent("patient", "--simulate", "gpu=1")
	const ask = "GET /v1/jobs/slow/assignment?node=patient&local_rank=0"
	// answered checks what both servers say to a request sent before change is made.
	answered := func(query string, change func(), status int, fragments ...string) {
		c.T.Helper()
		ofAgent, ofCoordd := later(c, c.Worker(agent), ask+query), later(c, c.Admin(), ask+query)
		change()
		ofAgent().Expect(status, fragments...)
		ofCoordd().Expect(status, fragments...)
	}
	nothing := func() {}

	answered("", nothing, 404, "slow")
	answered("&wait=50ms", nothing, 404, "slow")
	var first api.Job
	answered("&wait=90s", func() { first = c.Form("slow", "patient", "nodes: 1") }, 200, `"generation":1,`)
	answered("&after=1&wait=50ms", nothing, 503, "generation 1")
	restart := func() { c.Admin().Do(c.T, "POST /v1/jobs/slow/restart?generation=1").Expect(200) }
	answered("&after=1&wait=90s", restart, 200, `"generation":2,`)
	restart()
	answered("&uid="+first.UID, nothing, 200, `"generation":2,`)
	for _, server := range []wire.Caller{c.Worker(agent), c.Admin()} {
		server.Do(c.T, "GET /v1/jobs/slow/groups?rank=0&generation=1").Expect(409, "generation 2")
		c.Equal("the groups of a job with no layout", wire.Decode[map[string]api.RankGroup](server.Do(c.T, "GET /v1/jobs/slow/groups?rank=0&generation=2")),
			map[string]api.RankGroup{"default_group": {GroupName: "default_group", GlobalRanks: []int{0}}})
	}

	answered("&after=2&wait=90s&uid="+first.UID, func() { c.Admin().Do(c.T, "DELETE /v1/jobs/slow").Expect(200) }, 410)
	second := c.Form("slow", "patient", "nodes: 1")
	answered("&wait=90s&uid="+second.UID, nothing, 200, `"generation":1,`)
	for _, server := range []wire.Caller{c.Worker(agent), c.Admin()} {
		for _, request := range []string{ask + "&wait=90s&", "GET /v1/jobs/slow/groups?", "PUT /v1/jobs/slow/workers/a?node=patient&"} {
			server.Do(c.T, request+"uid="+first.UID).Expect(410)
		}
	}
	for _, request := range []string{"GET /v1/jobs/slow", "GET /v1/jobs/slow/plan", "GET /v1/jobs/slow/ranks"} {
		c.Admin().Do(c.T, request+"?uid="+first.UID).Expect(410)
	}
}

func checkScripts(c *rig.Cluster) {
	agent := c.Agent("shell", "--simulate", "gpu=2,vendor=amd")
	trace := filepath.Join(c.T.TempDir(), "ran")
	values := map[string]string{
		"QUOTES":                          `it's "quoted" \' \\`,
		"COMMANDS":                        fmt.Sprintf("$(touch %s) `touch %[1]s` '; touch %[1]s; ' ${HOME} *", trace),
		"LINES":                           "one\nexport RANK=9\r\n\ttwo\n\n",
		"EMPTY":                           "",
		"mixed_Case":                      "010 1e3 on é 世界 \x1b[2J",
		"LARGE":                           strings.Repeat("a'", 50<<10),
		"ALSO_LARGE":                      strings.Repeat("b", 100<<10),
		"TORCH_NCCL_ASYNC_ERROR_HANDLING": "0",
	}
	encoded, err := json.Marshal(values)
	c.Must(err)
	c.Form("hostile", "shell", "nodes: 1, env: "+string(encoded))

	const ask = "GET /v1/jobs/hostile/assignment?rank=1&format=env&wait=90s"
	script := c.Worker(agent).Do(c.T, ask).Expect(200).Body
	c.Equal("the coordinator's script", c.Admin().Do(c.T, ask).Body, script)
	env := c.Evaluate(script, "RANK=7", "OMP_NUM_THREADS=77", "TORCH_NCCL_ASYNC_ERROR_HANDLING=3", "HIP_VISIBLE_DEVICES=1")
	for name, value := range values {
		c.Equal(name, env[name], value)
	}
	c.Sets(env, "RANK=1 OMP_NUM_THREADS=77 GLOO_SOCKET_IFNAME=lo ROCR_VISIBLE_DEVICES=0,1")
	if env["HIP_VISIBLE_DEVICES"] != "0,1" {
		c.T.Error("an inherited mask stacks on the job's")
	}
	if _, err := os.Stat(trace); err == nil {
		c.T.Error("the shell ran a value")
	}

	// A large env reaches the agent by another path than a small one, and must be remembered all the same.
	agent.Restart()
	agent.AwaitReady()
	c.Equal("the script after a restart", c.Worker(agent).Do(c.T, ask).Body, script)
}

func checkWorkerIDs(c *rig.Cluster) {
	agent := c.Agent("pods", "--simulate", "gpu=4")
	c.Form("pods", "pods", "nodes: 1")
	claim := func(id string) string { return "PUT /v1/jobs/pods/workers/" + id + "?node=pods&wait=90s" }

	ids := []string{"pod-a", "pod%2Fb", "pod%20%E4%B8%96", "pod-d"}
	var pending []func() wire.Answer
	for i, id := range ids {
		pending = append(pending, later(c, []wire.Caller{c.Worker(agent), c.Admin()}[i%2], claim(id)))
	}
	given, taken := map[string]int{}, map[int]bool{}
	for i, answer := range pending {
		localRank := wire.Decode[api.Assignment](answer()).LocalRank
		given[ids[i]], taken[localRank] = localRank, true
	}
	c.Equal("the local ranks taken", taken, map[int]bool{0: true, 1: true, 2: true, 3: true})

	same := func(when string) {
		c.T.Helper()
		for _, server := range []wire.Caller{c.Worker(agent), c.Admin()} {
			for id, localRank := range given {
				c.Equal(id+" "+when, wire.Decode[api.Assignment](server.Do(c.T, claim(id))).LocalRank, localRank)
			}
			server.Do(c.T, claim("one-too-many")).Expect(409, "all 4 local ranks on pods")
		}
	}
	c.RestartAgent(agent)
	same("after the agent's restart")
	c.Exit(agent, "pods", 1, 0, 1)
	c.AwaitJob("pods", api.Running, 2)
	same("in the next generation")
}

func checkCtlEnv(c *rig.Cluster) {
	socket := c.SocketPath()
	agent := c.Agent("wrapped", "--device", "cpu", "--socket", socket)
	c.Form("wrapped", "wrapped", "nodes: 1, procs_per_node: 2, env: {GREETING: \"it's $HOME\"}")
	c.Assignment(agent, "wrapped", 0)

	env := c.Evaluate(c.Ctl("env", "--agent", agent.Addr, "--local-rank", "1").Succeed())
	c.Equal("what a shell makes of it", []string{env["RANK"], env["GREETING"]}, []string{"1", "it's $HOME"})
	c.Refused(c.Ctl("env", "wrapped", "--agent", agent.Addr, "--local-rank", "2"), 2, "local rank 2")

	c.Equal("a command's status", c.Ctl("env", "wrapped", "--agent", agent.Addr, "--local-rank", "1", "--", "sh", "-c", "exit 42").Wait(), 42)
	c.Equal("the failure", c.AwaitJob("wrapped", api.Running, 2).Failure.String(), "rank 1 on wrapped exited with status 42")

	// A pod has the socket, and neither the secret nor a token.
	pod := c.With("COORD_SECRET=", "COORD_JOB=wrapped", "OMP_NUM_THREADS=77")
	for _, localRank := range []string{"0", "1"} {
		env := c.Environ(pod.Ctl("env", "--agent", socket, "--local-rank", localRank, "--", "env", "-0"))
		c.Sets(env, "COORD_GENERATION=2 OMP_NUM_THREADS=77 RANK="+localRank)
	}
	c.AwaitJob("wrapped", api.Succeeded, 2)
}

func checkGoWorker(c *rig.Cluster) {
	program := rig.Build(c.T, "./examples/goworker")
	agent := c.Agent("gopher", "--simulate", "gpu=1")
	worker := rig.Start(c.T, append(rig.Env(c.T), "COORD_TOKEN="+c.Worker(agent).Token), program, "-agent", agent.Addr, "-job", "gopher")
	c.Submit("gopher", "nodes: 1, select: {names: gopher}")
	c.Equal("what it prints", worker.Succeed(), "rank 0 of 1, on gpu 0 of gopher\n  default_group: [0]\n")
	c.AwaitJob("gopher", api.Succeeded, 1)
}
