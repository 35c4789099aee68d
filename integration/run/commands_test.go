//go:build linux

package run

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// running returns a job whose workers run the puppet from a file with a name, and with arguments.
func running(j *rig.Job, name string, args ...string) *rig.Job {
	return j.Running(append([]string{rig.File(j.T, name, "#!/bin/sh\n"+rig.Puppet)}, args...)...)
}

func with(j *rig.Job, args ...string) *rig.Job { return j.Running(append(j.Command[:1:1], args...)...) }

func TestRunKeepsDifferentCommandsApart(t *testing.T) {
	t.Parallel()
	j := running(rig.NewHostedJob(t, "2"), "train.sh", "--lr", "1")
	host := j.Host("a")
	rig.ExpectEnd(t, with(j, "--lr", "2").Launch("b"), 2, "train.sh --lr 1", "train.sh --lr 2", "--rdzv-id")
	j.ExpectNoGeneration(1)

	guest := j.Launch("b")
	j.Expect(1, "NODE", "a", "b")
	rig.ExpectEnd(t, running(j, "eval.sh").Launch("c"), 2, "train.sh --lr 1", "eval.sh")
	j.Succeed(host, guest)
}

func TestRunTakesOnlyASpareThatRunsTheMembersCommand(t *testing.T) {
	t.Parallel()
	t.Run("the same everywhere", func(t *testing.T) {
		t.Parallel()
		standing, _ := rig.NewStandingJob(t, "2")
		j := running(standing, "train.sh", "--lr", "1")
		a, b := j.Launch("a"), j.Launch("b")
		j.Workers(1)
		rig.ExpectEnd(t, with(j, "--lr", "2").Launch("c"), 2, "would be a spare", "train.sh --lr 1", "train.sh --lr 2")
		j.Succeed(a, b, j.Spare("c"))
	})
	t.Run("with arguments by node", func(t *testing.T) {
		t.Parallel()
		j := running(rig.NewHostedJob(t, "2", "--rdzv-id", "llama"), "train.sh")
		a, b := with(j, "--shard", "0").Host("a"), with(j, "--shard", "1").Launch("b")
		j.Workers(1)
		rig.ExpectEnd(t, running(j, "eval.sh").Launch("c"), 2, "would be a spare", "eval.sh")
		j.Succeed(a, b, with(j, "--shard", "2").Spare("c"))
	})
}

func TestRunOfOneNodeTakesNoSpareOnItsOwnMachine(t *testing.T) {
	t.Parallel()
	j := running(rig.NewHostedJob(t, "1", "--rdzv-id", "101"), "train.sh")
	first := j.Launch("a")
	j.Workers(1)
	rig.ExpectEnd(t, j.Launch("a"), 2, "already running on a", "train.sh", "--standalone")
	j.Succeed(first, j.Spare("b"))
}

func TestRunGivesLaunchersOfOneNameTheirOwnSimulatedDevices(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--simulate", "gpu=1", "--device-ids", "uuid")
	first, second := j.Launch("a"), j.Launch("a")
	workers := j.Workers(1)
	if workers[0]["CUDA_VISIBLE_DEVICES"] == workers[1]["CUDA_VISIBLE_DEVICES"] {
		t.Errorf("both have %s", workers[0]["CUDA_VISIBLE_DEVICES"])
	}
	j.Succeed(first, second)
}
