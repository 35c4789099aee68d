//go:build linux && system

package slurm

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// job is a Slurm job that runs train.py. Its output is in the file log, and the workers' own lines in said.
type job struct {
	*user
	id string
}

func (u *user) newJob(id string) *job {
	j := &job{user: u, id: strings.TrimSpace(id)}
	u.T.Cleanup(func() {
		if u.T.Failed() {
			u.T.Logf("the output of job %s:\n%s", j.id, j.read("log"))
		}
	})
	return j
}

// sbatch submits the shipped script, with more options for sbatch and arguments for train.py.
func (u *user) sbatch(options string, args ...string) *job {
	return u.newJob(u.do(slices.Concat(
		[]string{"sbatch", "--parsable", "--output=log"}, strings.Fields(options), []string{rig.Root("configs/slurm/train.sbatch")}, args)...))
}

// simulate gives each node GPUs for the commands that follow, and for login shells.
func (u *user) simulate(gpus int) {
	setting := fmt.Sprint("COORD_SIMULATE=gpu=", gpus)
	u.env = append(slices.Clip(u.env), setting)
	u.write("../.profile", "export "+setting+"\n")
}

func (j *job) read(name string) string {
	text, _ := os.ReadFile(j.path(name)) // there is none until the job has started
	return string(text)
}

// nodesThat returns, by rank, the node of each worker that has said something.
func (j *job) nodesThat(said string, world int) []string {
	nodes := make([]string, world)
	for rank := range nodes {
		line := regexp.MustCompile(fmt.Sprintf(`rank %d of %d on (\w+) %s\b`, rank, world, regexp.QuoteMeta(said)))
		if found := line.FindStringSubmatch(j.read("said")); found != nil {
			nodes[rank] = found[1]
		}
	}
	return nodes
}

// await returns the nodes of the ranks once every one has said something.
func (j *job) await(said string, world int) (nodes []string) {
	j.T.Helper()
	rig.Eventually(j.T, fmt.Sprintf("%d ranks that say %q", world, said), func() error {
		if nodes = j.nodesThat(said, world); slices.Contains(nodes, "") {
			return fmt.Errorf("they are on %q", nodes)
		}
		return nil
	})
	return nodes
}

// signalLauncher signals the step's task on a node, and none of its descendants.
func (j *job) signalLauncher(node, signal string) {
	j.on(node, "sh", "-c", "kill -"+signal+" $(scontrol listpids "+j.id+".0 | awk '$4 == 0 {print $1}')").Start(j.T).Succeed()
}

// awaitEnd waits for Slurm's record of the job's end, and checks that.
func (j *job) awaitEnd(state string) {
	j.T.Helper()
	var got string
	rig.Eventually(j.T, "the end of job "+j.id, func() error {
		got = strings.TrimSpace(j.do("squeue", "--noheader", "--states=all", "--format=%T", "--jobs="+j.id))
		if slices.Contains([]string{"PENDING", "RUNNING", "COMPLETING"}, got) {
			return fmt.Errorf("it is %s", got)
		}
		return nil
	})
	j.Equal("the job's state", got, state)
}

// finish lets the training end, and checks that Slurm records a success.
func (j *job) finish(world int) {
	j.T.Helper()
	j.write("finish", "")
	j.await("has finished", world)
	j.awaitEnd("COMPLETED")
}
