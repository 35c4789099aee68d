//go:build linux && system

package slurm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// The first node hosts the job's coordinator, and PyTorch's store.
func firstNodeIsLost(u *user) {
	srun := u.start("srun", "--nodes=3", "--no-kill", "--kill-on-bad-exit=0", "--output=log", "coordctl", "run", "--nnodes=2", "train.py", "--gloo")
	u.awaitOutput("RUNNING", "squeue", "--noheader", "--format=%T")
	j := u.newJob(u.do("squeue", "--noheader", "--format=%i"))
	j.loseFirstNode("sums to 3")
	j.finish(2)
	srun.Succeed()
}

// In a batch job the first node also runs the script and srun. The training
// goes on without them, but nobody is left to tell Slurm that it has ended.
func batchHostIsLost(u *user) {
	j := u.sbatch("--nodes=3")
	j.loseFirstNode("trains")
	j.write("finish", "")
	j.await("has finished", 2)
	j.awaitOutput("RUNNING", "squeue", "--noheader", "--format=%T", "--jobs="+j.id)
}

// loseFirstNode checks that both ranks say something, before the loss and on the other nodes after it.
func (j *job) loseFirstNode(said string) {
	nodes := j.await(said+" in generation 1", 2)
	j.awaitCopies()
	j.pullPlug("gpu1")
	if slices.Contains(nodes, "gpu1") { // unless it came last, and is the spare
		nodes = j.await(said+" in generation 2", 2)
	}
	j.Equal("the nodes", slices.Sorted(slices.Values(nodes)), []string{"gpu2", "gpu3"})
	j.markDown("gpu1")
}

// awaitCopies returns once the job can outlive its first launcher.
func (j *job) awaitCopies() {
	rig.Eventually(j.T, "two copies of the store", func() error {
		if copies := strings.Count(j.read("log"), "has a copy of the job's store"); copies < 2 {
			return fmt.Errorf("there are %d", copies)
		}
		return nil
	})
}
