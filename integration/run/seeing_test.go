//go:build linux

package run

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

// terminal runs coordctl as a job's user would in another terminal.
type terminal struct{ *rig.Job }

func (t terminal) start(args ...string) *rig.Process {
	return rig.Start(t.T, t.Env, append([]string{rig.Binary("coordctl")}, args...)...)
}

// shows waits until a command succeeds and prints all the fragments, and returns what it printed.
func (t terminal) shows(command string, fragments ...string) (output string) {
	t.T.Helper()
	rig.Eventually(t.T, fmt.Sprintf("`coordctl %s` to show %q", command, fragments), func() error {
		p := t.start(strings.Fields(command)...)
		status := p.Wait()
		if output = p.Stdout(); status != 0 || slices.ContainsFunc(fragments, func(f string) bool { return !strings.Contains(output, f) }) {
			return fmt.Errorf("status %d: %s%s", status, output, p.Stderr())
		}
		return nil
	})
	return output
}

// newSeenJob returns a job whose workers greet, and whose user's records are in the folder that it also returns.
func newSeenJob(t *testing.T, job *rig.Job) (*rig.Job, string) {
	state := t.TempDir()
	return job.With("XDG_STATE_HOME=" + state).Script(`printf "\033[1mhello\033[0m from $COORD_GENERATION-$RANK\n"` + rig.Puppet), state
}

func TestAPlainRunIsSeenWithNoFlag(t *testing.T) {
	t.Parallel()
	job, state := newSeenJob(t, rig.NewJob(t, "--nproc-per-node", "2", "--max-restarts", "1", "--parallel", "tp=2"))
	other := terminal{job}
	launcher := job.Start()
	workers := job.Workers(1)
	name := workers[0]["COORD_JOB"]
	launcher.Await("coordctl status " + name)

	other.shows("status", name, "running")
	other.shows("groups", "tp")
	other.shows("nodes", "ready")
	other.shows("logs", "[rank 0] hello from 1-0\n[rank 1] hello from 1-1\n")
	job.Equal("one rank's output", other.shows("logs --rank 1", "hello"), "hello from 1-1\n")
	other.shows("ranks --all", "PID", " "+workers[0]["PID"]+" ", " "+workers[1]["PID"]+" ")
	other.shows("ranks --all -o json", `"pid": `+workers[1]["PID"])
	other.shows("events --since 1h", "generation 1")
	job.Equal("the events of the future", other.shows("events --since 2999-01-01"), "")
	job.Refused(other.start("logs", "--rank", "2"), 2, "no rank 2")

	ui := other.start("ui", "--no-browser")
	ui.Await("#job=" + name + "\n")
	page, _, _ := strings.Cut(ui.Stdout(), "#")
	job.Contains(wire.Caller{URL: page}.Do(t, "GET v1/jobs").Body, name)
	job.Must(filepath.WalkDir(filepath.Join(state, "rankcoord"), func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return nil
	}))

	follower := other.start("logs", "-f")
	follower.Await("hello from 1-1")
	job.Exit(1, 1, 3)
	follower.Await("hello from 2-1")
	job.Equal("the lines about rank 1", regexp.MustCompile(`\[rank 1\].*`).FindAllString(follower.Stdout(), -1),
		[]string{"[rank 1] hello from 1-1", "[rank 1] last words of 1-1", "[rank 1] hello from 2-1"})
	other.shows("logs --generation 1", "[rank 0] hello from 1-0", "[rank 1] last words of 1-1")

	job.Exit(2, 0, 4)
	rig.ExpectEnd(t, launcher, 4)
	job.Contains(follower.Succeed(), "last words of 2-0")
	other.shows("logs", "exited with status 4\nhello from 2-0\nlast words of 2-0\n")
	left, _ := filepath.Glob(filepath.Join(state, "rankcoord/runs/running/*"))
	job.Equal("the records that are left", len(left), 0)

	again := job.Again()
	launcher = again.Start()
	other.shows("status", again.Workers(1)[0]["COORD_JOB"])
	other.shows("logs --failures", "last words of 1-1", "last words of 2-0")
	again.Succeed(launcher)
}

func TestSeveralRunsOfOneUser(t *testing.T) {
	t.Parallel()
	first, _ := newSeenJob(t, rig.NewJob(t, "--simulate", "gpu=4", "--nproc-per-node", "2"))
	second := first.Again().With("SLURM_JOB_ID=4711", "SLURM_JOB_NAME=llama")
	other := terminal{first}
	killed := first.Start()
	killed.Await("devices=gpu:0,1")
	launcher := second.Start()
	launcher.Await("devices=gpu:2,3")
	names := []string{first.Workers(1)[0]["COORD_JOB"], second.Workers(1)[0]["COORD_JOB"]}

	other.shows("status "+names[0], names[0])
	for _, alias := range []string{"4711", "llama"} {
		other.shows("status "+alias, names[1])
	}
	other.shows("jobs", names...)
	first.Refused(other.start("status", "lama"), 1, "none of your runs is named")
	first.Refused(other.start("status"), 2, append(names, "name one")...)
	// A coordinator that is set for every command does not hide a run that is named.
	terminal{first.With("COORD_COORDINATOR=" + rig.Addr(t))}.shows("status llama", names[1])
	first.Refused(other.start("status", "llama", "--coordinator", rig.Addr(t)), 1, "start coordd")

	// A killed launcher leaves its record, but neither that nor its devices get in the way.
	killed.Kill()
	other.shows("status", names[1])
	third := first.Again()
	last := third.Start()
	last.Await("devices=gpu:0,1")
	third.Succeed(last)
	second.Succeed(launcher)
}

func TestARunNeedsNoPlaceForItsRecord(t *testing.T) {
	t.Parallel()
	job := rig.NewJob(t).With("XDG_STATE_HOME=" + os.DevNull)
	launcher := job.Start()
	launcher.Await("other terminals will not find this job")
	job.Succeed(launcher)
}

func TestFailuresOutliveAJobOnAStandingCoordinator(t *testing.T) {
	t.Parallel()
	job, cluster := rig.NewStandingJob(t, "2", "--redirects", "3")
	job, _ = newSeenJob(t, job)
	other := terminal{job.With("COORD_COORDINATOR=" + cluster.Coordd.Addr)}
	a, b := job.Launch("a"), job.Launch("b")
	other.shows("logs", "[rank 0] hello from 1-0\n[rank 1] hello from 1-1\n")
	job.Exit(1, 1, 3)
	rig.ExpectEnd(t, a, 3)
	rig.ExpectEnd(t, b, 3)
	const failure = "rank 1 on b exited with status 3\nhello from 1-1\nlast words of 1-1\n"
	other.shows("logs", failure)

	again := job.Again()
	a, b = again.Launch("a"), again.Launch("b")
	again.Workers(1)
	job.Equal("the new job's output", other.shows("logs llama --rank 1", "hello"), "hello from 1-1\n")
	other.shows("logs --failures", failure)
	again.Succeed(a, b)
	cluster.Ctl("delete", "llama").Succeed()
	other.shows("logs llama", failure)
}
