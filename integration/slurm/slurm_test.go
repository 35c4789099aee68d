//go:build linux && system

package slurm

import (
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.MainAlone(m) }

func TestSystemSlurm(t *testing.T) {
	netlab.Run(t, func(lab *netlab.Lab) {
		c := startCluster(t, lab)
		c.run(t, "the script without the user's variables", withoutVariables)
		c.run(t, "a step without any variables", stepWithoutVariables)
		c.run(t, "srun in the shell of salloc", srunUnderSalloc)
		c.run(t, "signals", signalsArriveOnce)
		c.run(t, "scancel", cancelLeavesTimeToSave)
		c.run(t, "env", envTellsOfOtherHardware)
		c.run(t, "requeue", requeue)
		c.run(t, "a launcher killed", killedLauncherEndsNoOther)
		c.run(t, "a node's plug pulled", spareTakesOver)
		c.run(t, "a plug pulled with no spare", requeuedForWantOfSpares)
		c.run(t, "the first node's plug pulled", firstNodeIsLost)
		c.run(t, "the batch host's plug pulled", batchHostIsLost)
	})
}

func withoutVariables(u *user) {
	u.simulate(8)
	j := u.sbatch("--nodes=4 --export=NONE")
	nodes := j.await("trains in generation 1", 24)
	u.Equal("the number of nodes that train", len(slices.Compact(nodes)), 3)
	j.finish(24)
}

// Such a task has no PATH, and no HOME in which to find the secret.
func stepWithoutVariables(u *user) {
	u.write("finish", "")
	output := u.start("srun", "--nodes=2", "--export=NONE", rig.Binary("coordctl"), "run", "--no-python", rig.Python(u.T), "train.py").Succeed()
	u.Contains(output, "rank 0 of 2 on gpu1 has finished", "rank 1 of 2 on gpu2 has finished")
}

// That shell is a step itself, with a terminal, and hands its variables on.
func srunUnderSalloc(u *user) {
	u.write("finish", "")
	shell := u.on("login", "script", "--quiet", "--return", "--command", "salloc --nodes=3", "/dev/null")
	shell.Stdin = strings.NewReader("echo pty=${SLURM_PTY_PORT:+set}; srun coordctl run train.py && coordctl run train.py; exit\n")
	u.Contains(shell.Start(u.T).Succeed(), "pty=set",
		"rank 0 of 3 on gpu1 has finished", "rank 1 of 3 on gpu2 has finished", "rank 2 of 3 on gpu3 has finished",
		"put srun before the command", "rank 0 of 1 on gpu1 has finished")
}

func signalsArriveOnce(u *user) {
	u.simulate(2)
	j := u.sbatch("--nodes=3 --gpus-per-node=2", "--signals")
	nodes := j.await("trains in generation 1", 4)
	u.do("scancel", "--signal=USR1", j.id)
	j.await("got SIGUSR1", 4)

	// Under proctrack/cgroup, Slurm signals the launchers alone.
	for _, node := range slices.Compact(nodes) {
		j.signalLauncher(node, "USR2")
	}
	j.await("got SIGUSR2", 4)

	u.do("scancel", "--signal=TERM", j.id)
	j.await("has saved", 4)
	j.awaitEnd("FAILED")
	for _, signal := range []string{"SIGUSR1", "SIGUSR2", "SIGTERM"} {
		u.Equal("how often 4 workers got "+signal, strings.Count(j.read("said"), "got "+signal), 4)
	}
}

func cancelLeavesTimeToSave(u *user) {
	j := u.sbatch("--nodes=3", "--signals")
	j.await("trains in generation 1", 2)
	u.do("scancel", j.id)
	j.await("has saved", 2)
	j.awaitEnd("CANCELLED")
	u.Equal("how often 2 workers got SIGTERM", strings.Count(j.read("said"), "got SIGTERM"), 2)
}

// The job keeps its id, and so may meet what its first try has left.
func requeue(u *user) {
	j := u.sbatch("--nodes=3")
	j.await("trains in generation 1 of try 0", 2)
	u.do("scontrol", "requeue", j.id)
	j.startAgain()
	j.await("trains in generation 1 of try 1", 2)
	j.finish(2)
}

// startAgain spares a requeued job the two minutes for which Slurm holds it. Nodes
// refuse a launch in the very second in which they revoked the last.
func (j *job) startAgain() {
	j.awaitOutput("PENDING", "squeue", "--noheader", "--format=%T", "--jobs="+j.id)
	j.do("scontrol", "update", "JobId="+j.id, "StartTime=now+2")
}

func killedLauncherEndsNoOther(u *user) {
	j := u.sbatch("--nodes=3")
	j.awaitCopies()
	j.signalLauncher(slices.Max(j.await("trains in generation 1", 2)), "KILL")
	j.await("trains in generation 2", 2)
	j.write("finish", "")
	j.await("has finished", 2)
	j.awaitEnd("FAILED") // Slurm records the worst of its tasks
}

func spareTakesOver(u *user) {
	j := u.sbatch("--nodes=3", "--gloo")
	nodes := j.await("sums to 3 in generation 1", 2)
	lost := slices.Max(nodes) // never the first, which runs the batch script
	j.awaitCopies()
	u.pullPlug(lost)
	after := j.await("sums to 3 in generation 2", 2)
	u.markDown(lost)
	u.Equal("the survivor's rank", slices.Index(after, slices.Min(nodes)), slices.Index(nodes, slices.Min(nodes)))
	j.awaitOutput("NumNodes=2", "scontrol", "show", "job", j.id)
	j.finish(2)
}

func requeuedForWantOfSpares(u *user) {
	j := u.sbatch("--nodes=2")
	j.await("trains in generation 1 of try 0", 2)
	u.pullPlug("gpu2")
	// An answer that was on its way can return the node to service, and the job would get it again.
	u.do("scontrol", "update", "NodeName=gpu2", "State=DRAIN", "Reason=Unplugged")
	u.T.Cleanup(func() { u.start("scontrol", "update", "NodeName=gpu2", "State=UNDRAIN").Succeed() })
	u.markDown("gpu2")
	j.startAgain()
	j.await("trains in generation 1 of try 1", 2)
	j.finish(2)
}
