//go:build linux

package jobs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestThreeAgentsFormAJob(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t).WithCoordinator()
	c.Run("in another order", func(c *rig.Cluster) { formTrio(c, "early", []int{1, 2, 0}) })
	trio := formTrio(c, "llama", []int{2, 0, 1})
	c.Run("coordctl agrees", func(c *rig.Cluster) { checkCtlOnTrio(c, trio) })
	checkTrioOutlivesCoordd(c, trio)
}

// formedTrio is a job of three nodes with four ranks each, laid out as tp=2, dp=3, pp=2.
type formedTrio struct {
	job    string
	agents [3]*rig.Server // by node rank
}

// formTrio starts the agents in an order, the last after the job is submitted, and checks every worker's answer.
func formTrio(c *rig.Cluster, name string, order []int, flags ...string) formedTrio {
	c.T.Helper()
	trio := formedTrio{job: name}
	numbers := []int{2, 7, 10} // as text they would sort otherwise
	for arrived, nodeRank := range order {
		node := fmt.Sprint(name, numbers[nodeRank])
		if arrived == 2 {
			c.Submit(name, fmt.Sprintf(`nodes: 3, select: {names: "%s[2,7,10]"}, parallel: {tp: 2, pp: 2}`, name))
			c.AwaitReason(name, api.Waiting, "2 of 3 nodes", node+" has not registered")
		}
		trio.agents[nodeRank] = c.Agent(node, append([]string{"--simulate", "gpu=4"}, flags...)...)
	}
	job, master := c.AwaitJob(name, api.Running, 1), c.Assignment(trio.agents[0], name, 0).MasterPort

	for rank := range 12 {
		agent, local := trio.agents[rank/4], rank%4
		a := c.Assignment(agent, name, local)
		c.Equal("who it is", []any{a.UID, a.Generation, a.Rank, a.WorldSize, a.LocalRank, a.LocalWorldSize, a.Node, a.NodeRank, a.Nodes},
			[]any{job.UID, int64(1), rank, 12, local, 4, agent.Name, rank / 4, 3})
		c.Equal("its device", []any{a.Device.Index, a.Device.Ordinal, a.Device.Simulated, a.Backend, a.SecondaryDevice},
			[]any{local, local, true, "nccl", a.Device})
		c.Equal("its coordinates", a.Coordinates,
			map[string]int{"tp": rank % 2, "cp": 0, "dp": rank / 2 % 3, "pp": rank / 6, "etp": rank % 2, "ep": 0, "edp": rank / 2 % 3})
		c.Sets(a.Env, fmt.Sprintf(`RANK=%d RANK_ID=%[1]d ROLE_RANK=%[1]d LOCAL_RANK=%d NODE_RANK=%d GROUP_RANK=%[3]d CROSS_RANK=%[3]d
			MASTER_ADDR=127.0.0.1 MASTER_PORT=%d COORD_JOB=%s TORCHELASTIC_RUN_ID=%[5]s COORD_AGENT=http://%s COORD_GENERATION=1
			WORLD_SIZE=12 ROLE_WORLD_SIZE=12 LOCAL_WORLD_SIZE=4 LOCAL_SIZE=4 GROUP_WORLD_SIZE=3 CROSS_SIZE=3 ROLE_NAME=default
			TORCHELASTIC_RESTART_COUNT=0 TORCHELASTIC_USE_AGENT_STORE=False CUDA_VISIBLE_DEVICES=0,1,2,3`,
			rank, local, rank/4, master, name, agent.Addr))
		c.Sets(a.EnvDefaults, fmt.Sprint("GLOO_SOCKET_IFNAME=lo TORCH_NCCL_ASYNC_ERROR_HANDLING=1 PYTORCH_NVML_BASED_CUDA_CHECK=1 OMP_NUM_THREADS=", a.Threads))

		members := map[string][]int{}
		for _, group := range groupsOf(c, trio, rank) {
			members[group.GroupName] = group.GlobalRanks
			c.Equal("its place in "+group.GroupName, group.GlobalRanks[group.GroupRank], rank)
		}
		first := rank/6*6 + rank%2
		c.Equal("its tp, dp and pp groups", [][]int{members["tp"], members["dp"], members["pp"]},
			[][]int{{rank &^ 1, rank | 1}, {first, first + 2, first + 4}, {rank % 6, rank%6 + 6}})
	}
	c.Equal("the coordinator's answers", answersOfCoordd(c, trio), answersOfAgents(c, trio))
	return trio
}

func groupsOf(c *rig.Cluster, trio formedTrio, rank int) map[string]api.RankGroup {
	c.T.Helper()
	return wire.Decode[map[string]api.RankGroup](c.Worker(trio.agents[rank/4]).Do(c.T, fmt.Sprintf("GET /v1/jobs/%s/groups?rank=%d", trio.job, rank)))
}

// answers returns the bytes of what the trio's workers can ask, from the server that at picks for each node.
func answers(c *rig.Cluster, trio formedTrio, at func(*rig.Server) wire.Caller) map[string]string {
	c.T.Helper()
	bodies := map[string]string{}
	for rank := range 12 {
		agent := trio.agents[rank/4]
		for _, route := range []string{
			fmt.Sprintf("assignment?node=%s&local_rank=%d", agent.Name, rank%4),
			fmt.Sprintf("assignment?rank=%d&format=env", rank),
			fmt.Sprintf("groups?rank=%d", rank),
		} {
			bodies[route] = at(agent).Do(c.T, "GET /v1/jobs/"+trio.job+"/"+route).Expect(200).Body
		}
	}
	bodies["groups"] = at(trio.agents[1]).Do(c.T, "GET /v1/jobs/"+trio.job+"/groups").Expect(200).Body
	return bodies
}

func answersOfAgents(c *rig.Cluster, trio formedTrio) map[string]string {
	c.T.Helper()
	return answers(c, trio, c.Worker)
}

func answersOfCoordd(c *rig.Cluster, trio formedTrio) map[string]string {
	c.T.Helper()
	return answers(c, trio, func(*rig.Server) wire.Caller { return c.Admin() })
}

func checkCtlOnTrio(c *rig.Cluster, trio formedTrio) {
	type listing struct {
		WorldSize int `json:"world_size"`
		Groups    []struct {
			Comm  string `json:"comm_name"`
			Kind  string `json:"group_name"`
			Ranks []int  `json:"global_ranks"`
		}
	}
	var all, offline listing
	c.CtlJSON(&all, "groups", trio.job)
	c.CtlJSON(&offline, "groups", "--world-size", "12", "--parallel", "tp=2,pp=2")
	c.Equal("the groups with no cluster", offline, all)
	c.Equal("the first group", all.Groups[0].Comm, "default_group")

	var listed struct{ Ranks []api.Assignment }
	c.CtlJSON(&listed, "ranks", trio.job)
	c.Equal("the number of ranks", len(listed.Ranks), 12)
	for rank, got := range listed.Ranks {
		want := c.Assignment(trio.agents[rank/4], trio.job, rank%4)
		want.Env, want.EnvDefaults, want.VisibleDevices, want.Meshes = nil, nil, nil, nil
		c.Equal("coordctl ranks", got, want)

		own := map[string]api.RankGroup{}
		for _, group := range all.Groups {
			if at := slices.Index(group.Ranks, rank); at >= 0 {
				own[group.Comm] = api.RankGroup{GroupName: group.Kind, GroupRank: at, GlobalRanks: group.Ranks}
			}
		}
		c.Equal("coordctl groups", own, groupsOf(c, trio, rank))
	}

	var one map[string]api.RankGroup
	c.CtlJSON(&one, "groups", trio.job, "--rank", "11")
	c.Equal("coordctl groups --rank", one, groupsOf(c, trio, 11))
	var status map[string]any
	c.CtlJSON(&status, "status", trio.job)
	maps.DeleteFunc(status, func(key string, _ any) bool {
		return !slices.Contains([]string{"name", "state", "generation", "world_size"}, key)
	})
	c.Equal("coordctl status", status, map[string]any{"name": trio.job, "state": "running", "generation": 1.0, "world_size": 12.0})
	c.Contains(c.Ctl("groups", trio.job).Succeed(), "0-11")
	c.Contains(strings.ToLower(c.Ctl("nodes").Succeed()), "simulated")
	c.Contains(strings.ToLower(c.Ctl("ranks", trio.job).Succeed()), "simulated")
}

func checkTrioOutlivesCoordd(c *rig.Cluster, trio formedTrio) {
	c.T.Helper()
	before := answersOfAgents(c, trio)
	c.Coordd.Kill()
	c.Equal("the agents' answers with no coordinator", answersOfAgents(c, trio), before)

	restarted := trio.agents[1]
	restarted.Restart()
	restarted.AwaitReady()
	c.Equal("the answers of an agent that has restarted with no coordinator", answersOfAgents(c, trio), before)

	c.Coordd.Restart()
	c.Coordd.AwaitReady()
	c.Equal("the restarted coordinator's answers", answersOfCoordd(c, trio), before)

	// A new job shows that a leader has looked at all three nodes again.
	c.Form("after", trio.job+"[2,7,10]", "nodes: 3, device: cpu")
	c.Equal("the generation", c.AwaitJob(trio.job, api.Running, 1).Generation, int64(1))
	c.Equal("the agents' answers afterwards", answersOfAgents(c, trio), before)
}

func TestFormingOverIPv6(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	c.StartCoordinator(fmt.Sprint("[::1]:", rig.Ports(t))).AwaitReady()
	listen := fmt.Sprint("[::1]:", rig.Ports(t))
	c.Start("coord-agent", "--name", "six", "--listen", listen, "--device", "cpu").Await("msg=registered")
	_, err := c.Client().Submit(t.Context(), api.JobSpec{Name: "six", Nodes: 1, Framework: api.JAX})
	c.Must(err)

	a := c.Assignment(&rig.Server{Addr: listen}, "six", 0)
	c.Sets(a.Env, fmt.Sprintf("MASTER_ADDR=::1 JAX_COORDINATOR_ADDRESS=[::1]:%d COORD_AGENT=http://%s", a.MasterPort, listen))
	c.AwaitNode("six", "to answer gossip", func(n api.Node) bool { return n.Address == "::1" && n.State == api.Ready && !n.LeaseOnly })
}
