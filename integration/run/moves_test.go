//go:build linux

package run

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// saver notes each SIGTERM, and exits 0 once the test says that its generation has saved.
const saver = `trap 'echo TERM >> "$DIR/signals-$COORD_GENERATION-$RANK"; await saved-$COORD_GENERATION; exit 0' TERM` + rig.Puppet

func TestRunMovesRanksWithOneSignalEachAndNoRestart(t *testing.T) {
	t.Parallel()
	j, c := rig.NewStandingJob(t, "2", "--rdzv-id", "j", "--shutdown-timeout", "600")
	j = j.Script(saver)
	a, b := j.Launch("a"), j.Launch("b")
	j.Expect(1, "NODE", "a", "b")
	saveTogether := func(generation string) {
		j.Read("signals-" + generation + "-0")
		j.Read("signals-" + generation + "-1")
		j.Write("saved-"+generation, "")
	}

	spare := j.Spare("c")
	c.Ctl("drain", "a", "--reason", "new firmware").Succeed()
	saveTogether("1")
	j.Expect(2, "NODE", "c", "b")
	c.Contains(c.Ctl("nodes").Succeed(), "a: drained: new firmware")
	c.Contains(c.Ctl("events").Succeed(), "drained: new firmware", "a is drained (new firmware)")

	// With no spare and no restart, the job waits for the launcher to be started again.
	b.Signal(syscall.SIGTERM)
	saveTogether("2")
	rig.ExpectEnd(t, b, 128+int(syscall.SIGTERM))
	spare.Await("b was told to stop")
	b = j.Launch("b")
	j.Expect(3, "NODE", "c", "b")
	j.Expect(3, "TORCHELASTIC_RESTART_COUNT", "0")
	j.Succeed(a, b, spare)
	for _, worker := range []string{"1-0", "1-1", "2-0", "2-1"} {
		j.Equal("the signals of "+worker, j.Read("signals-"+worker), "TERM\n")
	}
}

func TestRunReplacesANodeWhoseWorkerKeepsFailing(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--max-restarts", "3").Script(`[ $NODE = b ] && await spare && exit 9` + rig.Puppet)
	a, b := j.Host("a"), j.Launch("b")
	j.Read("worker-1-0")
	spare := j.Spare("c")
	j.Write("spare", "")
	j.Expect(3, "NODE", "a", "c")
	j.Succeed(a, b, spare)
}

func TestRunAloneEndsIfItsHealthCheckFails(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t).With("COORD_SECRET_FILE=", "COORD_LOG_LEVEL=info")
	rig.ExpectEnd(t, j.Start("--health-check", `echo first; echo "fan $COORD_CHECK$COORD_LOG_LEVEL" >&2; exit 3`), 1, "its health check failed: fan start")
	rig.ExpectEnd(t, j.Start("--health-check", "sleep 600; true", "--health-check-timeout", "0.2"), 1, "did not end within 200ms")
	j.ExpectNoGeneration(1)
	j.Succeed(j.Start("--health-check", rig.Root("configs/health-check.sh")))
}

func TestRunInAStepNamesAnUnfitNodeAndFailsOnceItHasLostOne(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "scratch")
	j := rig.NewJob(t, "--rdzv-endpoint", rig.Addr(t), "--max-restarts", "3")
	scontrol := rig.File(t, "scontrol", `echo "$@" > "$DIR/.scontrol" && mv "$DIR/.scontrol" "$DIR/scontrol"`)
	host := stepTask(j, 0).Start()
	host.Await("missing from the Slurm step: n1")
	guest := stepTask(j, 1).With("CHECK_FOLDERS="+folder, "SCONTROL=sh "+scontrol).Start("--health-check-interval", "0.2",
		"--health-check", rig.Root("configs/slurm/drain-if-unfit.sh")+" "+rig.Root("configs/health-check.sh"))

	unfit := "n1 is unfit (its health check failed: cannot write to "
	host.Await(unfit)
	j.Equal("what Slurm was told", j.Read("scontrol"), "update NodeName=n1 State=DRAIN Reason=rankcoord: cannot write to "+folder+"\n")
	for line := range strings.Lines(host.Stderr()) {
		if strings.Contains(line, unfit) && strings.Contains(line, "missing") {
			t.Errorf("a node that has come is called missing: %s", line)
		}
	}

	j.Must(os.Mkdir(folder, 0o700))
	j.Workers(1)
	guest.Kill()
	rig.ExpectEnd(t, host, 1, "n1 is lost", "its Slurm step has no other node")
}
