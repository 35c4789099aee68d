//go:build linux

package run

import (
	"errors"
	"strconv"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestRunRestartsEveryoneOnce(t *testing.T) {
	t.Parallel()
	// The old rank 3 is slow to stop, and each new worker looks for the old ones.
	j := rig.NewHostedJob(t, "2", "--nproc-per-node", "2", "--max-restarts", "3", "--shutdown-timeout", "600").Script(`
		[ $COORD_GENERATION-$RANK = 1-3 ] && trap 'await saved; exit 1' TERM
		for pid in $(cat "$DIR/old" 2>/dev/null); do [ -e /proc/$pid ] && export OUTLIVED=$pid; done` + rig.Puppet)
	a, b := j.Launch("a"), j.Launch("b")
	old := j.Workers(1)
	j.Write("old", old[0]["PID"]+" "+old[1]["PID"]+" "+old[2]["PID"]+" "+old[3]["PID"])

	j.Exit(1, 0, 7)
	j.Exit(1, 1, 7)
	a.Await("waiting for b")
	j.ExpectNoGeneration(2)
	j.Write("saved", "")

	j.Expect(2, "NODE", "a", "a", "b", "b")
	j.Expect(2, "OUTLIVED", "")
	j.Expect(2, "TORCHELASTIC_RESTART_COUNT", "1")
	port := j.Workers(2)[0]["MASTER_PORT"]
	j.Expect(2, "MASTER_PORT", port)
	if port == old[0]["MASTER_PORT"] {
		t.Errorf("the master port is %s again", port)
	}
	j.Succeed(a, b)
	j.ExpectNoGeneration(3)
}

func TestRunOutOfRestarts(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--max-restarts", "1")
	launchers := []*rig.Process{j.Launch("a"), j.Launch("b")}
	j.Workers(1)
	launchers = append(launchers, j.Spare("c"))

	// Each node fails once, which only a count for the whole job adds up to two.
	j.Exit(1, 0, 7)
	j.Workers(2)
	j.Exit(2, 1, 42)
	for _, launcher := range launchers {
		rig.ExpectEnd(t, launcher, 42, "rank 1 on b exited with status 42", "last words of 2-1")
	}
	j.ExpectNoGeneration(3)
}

func TestRunNamesTheSignalThatKilledAWorker(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2")
	launchers := []*rig.Process{j.Launch("a"), j.Launch("b")}
	pid, err := strconv.Atoi(j.Workers(1)[1]["PID"])
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	for _, launcher := range launchers {
		rig.ExpectEnd(t, launcher, 128+int(syscall.SIGKILL), "rank 1 on b was killed by SIGKILL")
	}
}

func TestRunSpareTakesOver(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "3", "--nproc-per-node", "2")
	host, lost, survivor := j.Host("b"), j.Launch("c"), j.Launch("d")
	j.Expect(1, "NODE", "b", "b", "c", "c", "d", "d")
	spare := j.Spare("a") // a name that would come first in a new plan

	// The others' workers fail for want of their peer, which is not held against --max-restarts 0.
	lost.Kill()
	j.Exit(1, 0, 1)
	j.Exit(1, 5, 1)
	j.Expect(2, "NODE", "b", "b", "a", "a", "d", "d")
	j.Expect(2, "TORCHELASTIC_RESTART_COUNT", "0")
	j.Succeed(host, survivor, spare, j.Spare("idle"))
	j.ExpectNoGeneration(3)
}

// A node is preempted: its workers take their grace, and meanwhile the others' fail.
func TestRunSpareTakesOverFromASignalledLauncher(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--shutdown-timeout", "600").Script(`
		[ $NODE = b ] && trap 'echo saving; await saved; exit 1' TERM` + rig.Puppet)
	host, leaver := j.Host("a"), j.Launch("b")
	j.Workers(1)
	spare := j.Spare("c")

	leaver.Signal(syscall.SIGTERM)
	leaver.Await("saving")
	j.Exit(1, 0, 1)
	host.Await("waiting for b")
	j.Write("saved", "")
	rig.ExpectEnd(t, leaver, 128+int(syscall.SIGTERM))
	j.Expect(2, "NODE", "a", "c")
	j.Succeed(host, spare)
}

func TestRunSpareTakesOverFromAnUnfitHost(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--nproc-per-node", "2")
	// With one core to divide between two workers the host cannot start them.
	host := j.Under("taskset", "-c", "0").Host("a", "--numa-binding", "exclusive")
	guest := j.Launch("b")
	guest.Await("a is lost")
	spare := j.Launch("c")
	j.Expect(2, "NODE", "c", "c", "b", "b")
	j.Succeed(guest, spare)
	rig.ExpectEnd(t, host, 1, "start the workers", "--numa-binding")
}

func TestRunResizesBetweenItsLimits(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "1:2", "--rdzv-conf", "last_call_timeout=0")
	host := j.Launch("b")
	j.Expect(1, "WORLD_SIZE", "1")
	guest := j.Launch("a")
	j.Expect(2, "NODE", "b", "a")
	guest.Signal(syscall.SIGTERM)
	j.Expect(3, "WORLD_SIZE", "1")
	j.Succeed(host)
}

func TestRunSaysWhoWasLost(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--max-restarts", "1")
	host, lost := j.Host("a"), j.Launch("b")
	j.Workers(1)
	lost.Kill()
	j.Exit(1, 0, 1)
	host.Await("b is lost")
	host.Await("no node can take over")

	back := j.Launch("b")
	j.Expect(2, "NODE", "a", "b")
	j.Succeed(host, back)
}

func TestRunOfTwoLaunchersLosesItsHost(t *testing.T) {
	t.Parallel()
	for _, status := range []int{0, 9} {
		j := rig.NewHostedJob(t, "2", "--max-restarts", "3")
		host, guest := j.Host("a"), j.Launch("b")
		worker := j.Workers(1)[1]
		host.Kill()
		guest.Await("recovery has ended")
		if !rig.Lives(worker["PID"]) {
			t.Error("the loss of the host has stopped another node's worker")
		}
		if j.Exit(1, 1, status); status == 0 {
			guest.Succeed()
		} else {
			rig.ExpectEnd(t, guest, status, "recovery has ended", "--coordinator", "rank 1 on b", "last words of 1-1")
		}
		j.ExpectNoGeneration(2)
	}
}

func TestRunHostStaysForTheOthers(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--max-restarts", "1")
	host, guest := j.Host("a"), j.Launch("b")
	first := j.Workers(1)[0]["PID"]
	j.Exit(1, 0, 0)
	rig.Eventually(t, "the host's worker to end", func() error {
		if rig.Lives(first) {
			return errors.New("it is running")
		}
		return nil
	})
	j.Exit(1, 1, 3)
	j.Expect(2, "NODE", "a", "b")
	j.Succeed(host, guest)
}
