//go:build linux && bench

package bench

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/bench/internal/report"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// calls are made in this order, once each, so the first to need a cache pays for it. The job wide has
// most of the nodes, one of them a real agent. The job real has supervised workers that have written much.
const calls = `
coordctl version
coordctl jobs
coordctl jobs -o json
coordctl status wide
coordctl status wide -o json
coordctl status real
coordctl ranks wide
coordctl ranks wide --all
coordctl ranks wide -o json
coordctl ranks real --all
coordctl groups wide
coordctl groups wide --all
coordctl groups wide -o json
coordctl groups wide --rank 77
coordctl groups wide --check $MAP
coordctl groups --world-size $WORLD --mesh a=2,b=-1,c=3,d=2,e=2 --all
coordctl stacks real
coordctl logs real
coordctl events
coordctl events real
coordctl export hostfile wide
coordctl export ranktable wide
coordctl export profiler-metadata wide
coordctl nodes
coordctl nodes -o json
coordctl plan $FILE
coordctl submit $FILE
coordctl env wide --local-rank 3 --agent $AGENT
coordctl __complete drain node1
coordctl __complete status j
coordd GET /healthz
coordd GET /readyz
coordd GET /metrics
coordd GET /openapi.json
coordd GET /v1/cluster
coordd GET /v1/nodes
coordd GET /v1/events
coordd GET /v1/jobs
coordd GET /v1/jobs/wide
coordd GET /v1/jobs/wide/plan
coordd GET /v1/jobs/wide/plan/groups
coordd GET /v1/jobs/wide/ranks
coordd GET /v1/jobs/wide/failures
coordd GET /v1/jobs/wide/assignment?rank=77
coordd GET /v1/jobs/wide/groups?rank=77
coordd GET /v1/jobs/real/logs
coordd GET /v1/jobs/real/pids
coordd GET /v1/jobs/real/stacks
coordd GET /v1/jobs/real/live-groups
coordd PUT /v1/jobs/wide/workers/a?node=node1
coordd POST /v1/jobs/job0/exit?generation=1&rank=0&status=0
agent GET /healthz
agent GET /readyz
agent GET /metrics
agent GET /v1/jobs
agent GET /v1/jobs/wide/assignment?local_rank=1
agent GET /v1/jobs/wide/assignment?local_rank=1&format=env
agent GET /v1/jobs/wide/groups?rank=77
agent GET /v1/jobs/wide/groups
agent PUT /v1/jobs/wide/workers/a
python
coordctl submit $SMALL
coordctl drain $ONE
coordctl undrain $ONE
coordctl drain $IDLE
coordctl undrain $IDLE
coordctl restart real
coordctl delete job1
coordctl delete wide`

// interfaces times commands, routes and Python calls in a large cluster, beside the same in a small one.
func (s *suite) interfaces(t *testing.T) {
	var small, large []timedCall
	trial(t, "small", func(t *testing.T) { small = s.timeCalls(t, 32, 2) })
	trial(t, "large", func(t *testing.T) { large = s.timeCalls(t, 10240, 2000) })
	for i, call := range large {
		s.Add(report.Row{What: call.Name, Figure: report.Time(call.Took), Baseline: report.Time(small[i].Took)})
	}
	s.Note("Commands, routes and Python calls: each is timed once among 10,240 nodes and 2,000 jobs, beside 32 nodes and 2 jobs. " +
		"The job wide has three quarters of the nodes, a variable for every tenth node, and a mesh with an axis of 3. " +
		"Only two nodes have real agents, and the rest just their records. Each request opens a connection, and PyTorch has its fake backend.")
}

type timedCall struct {
	Name string
	Took time.Duration
}

func (s *suite) timeCalls(t *testing.T, nodes, jobs int) (timed []timedCall) {
	c := s.startInert(t, nodes, 8)
	agent, variables := c.furnish(nodes, jobs)
	c.settle()
	for call := range strings.SplitSeq(strings.TrimSpace(calls), "\n") {
		program, rest, _ := strings.Cut(variables.Replace(call), " ")
		began := time.Now()
		switch program {
		case "coordctl":
			c.weigh(strings.Fields(rest)...)
		case "coordd":
			c.cluster.Admin().Do(t, rest).Expect(200)
		case "agent":
			c.cluster.Worker(agent).Do(t, rest).Expect(200)
		default:
			env := c.cluster.With("PYTHONPATH="+rig.Root("python", "src"), "COORD_AGENT="+agent.Addr, "COORD_JOB=wide", "LOCAL_RANK=2",
				"COORD_TOKEN="+c.cluster.Token(trust.Worker)).Env
			var inPython []timedCall
			rig.Must(t, json.Unmarshal([]byte(rig.Start(t, env, rig.Python(t), rig.Root("integration", "bench", "testdata", "calls.py")).Succeed()), &inPython))
			timed = append(timed, inPython...)
			continue
		}
		timed = append(timed, timedCall{call, time.Since(began)})
	}
	return timed
}

// furnish starts the jobs that calls names. It returns the agent in the job wide, and the calls' variables.
func (c *coordd) furnish(nodes, jobs int) (*rig.Server, *strings.Replacer) {
	t, cluster := c.t, c.cluster
	agent := cluster.Agent("member", "--simulate", "gpu=8")
	wide, others, env := []string{agent.Name}, []string{}, map[string]string{}
	for i := range nodes {
		if i%4 != 3 && i > 0 {
			wide = append(wide, crowd.Name(i))
		} else {
			others = append(others, crowd.Name(i))
		}
		env[fmt.Sprint("SETTING_", i/10)] = "a value that is as long as a path"
	}
	encoded, err := json.Marshal(env)
	rig.Must(t, err)
	file := rig.File(t, "wide.yaml", fmt.Sprintf("{name: wide, nodes: %d, select: {names: %q}, meshes: [{axes: [pp=3, dp=-1, cp=2, tp=4]}], env: %s}",
		len(wide), hostlist.Compress(wide), encoded))
	var submitters errgroup.Group
	submitters.SetLimit(64)
	for i := range jobs {
		submitters.Go(func() error {
			_, err := c.Client.Submit(t.Context(), api.JobSpec{Name: fmt.Sprint("job", i), Nodes: 1, Select: api.Select{Names: others[i]}})
			return err
		})
	}
	rig.Must(t, submitters.Wait())
	c.settle()
	cluster.Ctl("submit", file, "--wait").Succeed()

	supervised := cluster.Agent("supervised", "--simulate", "gpu=2")
	cluster.Form("real", supervised.Name, "nodes: 1")
	chatter := rig.File(t, "chatter.py", fmt.Sprintf("import time\nfor step in range(%d): print('step', step)\nprint('done', flush=True)\ntime.sleep(3600)", 10*nodes))
	cluster.With("PYTHON_EXEC="+rig.Python(t), "PYTHONUNBUFFERED=1").Ctl("work", "--job", "real", "--agent", supervised.Addr, chatter).Await("done")

	return agent, strings.NewReplacer(
		"$FILE", file, "$SMALL", rig.File(t, "small.yaml", "{name: small, nodes: 1}"), "$AGENT", agent.Addr, "$WORLD", fmt.Sprint(8*len(wide)),
		"$MAP", rig.File(t, "map.json", cluster.Ctl("groups", "wide", "--rank", "77", "-o", "json").Succeed()),
		"$ONE", others[jobs], "$IDLE", hostlist.Compress(others[jobs:]),
	)
}
