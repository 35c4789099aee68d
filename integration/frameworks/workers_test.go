//go:build linux && frameworks

package frameworks

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// onTwoAgents forms a job on the CPU, and starts its workers in the order of their ranks.
func onTwoAgents(c *rig.Cluster, job string, procs int, entries string, start func(agent *rig.Server, localRank string) *rig.Process) (workers []*rig.Process) {
	c.T.Helper()
	agents := []*rig.Server{c.Agent(job+"1", "--device", "cpu"), c.Agent(job+"2", "--device", "cpu")}
	c.Form(job, job+"[1-2]", fmt.Sprintf("nodes: 2, procs_per_node: %d, %s", procs, entries))
	for rank := range 2 * procs {
		workers = append(workers, start(agents[rank/procs], fmt.Sprint(rank%procs)))
	}
	return workers
}

func TestFrameworksTorchOnWhatItFetched(t *testing.T) {
	c := rig.NewCluster(t).WithCoordinator()
	python := rig.Python(t)
	workers := onTwoAgents(c, "torch", 4, "parallel: {tp: 2, pp: 2}", func(agent *rig.Server, localRank string) *rig.Process {
		return rig.Start(t, []string{"HOME=" + t.TempDir()}, python, rig.Root("integration", "frameworks", "testdata", "plain_torch.py"), "http://"+agent.Addr+"/v1/jobs/torch", localRank)
	})
	for rank, worker := range workers {
		var sums map[string]int
		c.Must(json.Unmarshal([]byte(worker.Succeed()), &sums))
		// A rank's bits are its tp, dp and pp coordinates, and it contributes 1<<rank.
		with := func(other int) int { return 1<<rank + 1<<other }
		c.Equal(fmt.Sprint("the sums of rank ", rank), sums, map[string]int{"tp": with(rank ^ 1), "dp": with(rank ^ 2), "pp": with(rank ^ 4)})
	}
}

func TestFrameworksMoEGroups(t *testing.T) {
	c := rig.NewCluster(t).WithCoordinator()
	python, dir := rig.Python(t), t.TempDir()
	workers := onTwoAgents(c, "moe", 4, "parallel: {tp: 2, pp: 2, ep: 4, etp: 1}", func(agent *rig.Server, localRank string) *rig.Process {
		env := append(rig.Env(t), "PYTHONPATH="+rig.Root("python", "src"), "PYTHONDONTWRITEBYTECODE=1", "COORD_AGENT="+agent.Addr, "LOCAL_RANK="+localRank)
		return rig.Start(t, env, python, rig.Root("examples", "allreduce.py"), "--info-dir", dir)
	})
	var files []string
	for rank, worker := range workers {
		c.Contains(worker.Succeed(), fmt.Sprintf("rank %d of 8: right sums", rank))
		files = append(files, filepath.Join(dir, fmt.Sprintf("rank%d.json", rank)))
	}
	check := func() *rig.Process { return c.Ctl(append([]string{"groups", "moe", "--check"}, files...)...) }
	check().Succeed()

	var built map[string]api.RankGroup
	content, err := os.ReadFile(files[5])
	c.Must(err)
	c.Must(json.Unmarshal(content, &built))
	for key, group := range built {
		if group.GroupName == "ep" {
			c.Equal("rank 5's experts", group.GlobalRanks, []int{4, 5, 6, 7})
			built[key] = api.RankGroup{GroupName: "ep", GroupRank: 2, GlobalRanks: []int{1, 3, 5, 7}}
		}
	}
	content, err = json.Marshal(built)
	c.Must(err)
	c.Must(os.WriteFile(files[5], content, 0o600))
	changed := check()
	c.Equal("the exit status on a changed map", changed.Wait(), 1)
	c.Contains(changed.Stdout()+changed.Stderr(), "rank5.json", "ep", "4-7")
}

func TestFrameworksJAXAcrossAgents(t *testing.T) {
	c := rig.NewCluster(t).WithCoordinator()
	python := rig.JAXPython(t)
	workers := onTwoAgents(c, "jax", 2, "framework: jax", func(agent *rig.Server, localRank string) *rig.Process {
		return c.Ctl("env", "--agent", agent.Addr, "--local-rank", localRank, "--", python, rig.Root("examples", "jax_psum.py"))
	})
	for rank, worker := range workers {
		c.Contains(worker.Succeed(), fmt.Sprintf("process %d of 4: psum 6", rank))
	}
	c.AwaitJob("jax", api.Succeeded, 1)
}
