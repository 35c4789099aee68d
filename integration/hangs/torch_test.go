//go:build linux && frameworks

package hangs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// training is a job of two launchers, a and b, under a standing coordinator.
type training struct {
	*rig.Job
	cluster   *rig.Cluster
	launchers []*rig.Process
	perNode   int
}

// jobName is the one that the rig gives.
const jobName = "llama"

// train starts a script of testdata, with a first order for it.
func train(t *testing.T, script, order string, perNode int, variables []string, flags ...string) *training {
	// A grace that outlasts the test's patience shows any worker that is left to sit it out.
	flags = append(flags, "--nproc-per-node", strconv.Itoa(perNode), "--shutdown-timeout", "600")
	job, cluster := rig.NewStandingJob(t, "2", flags...)
	job = job.With(append(variables, "COORD_WARM=off", "PYTHON_EXEC="+rig.Python(t))...).Running(rig.Root("integration", "hangs", "testdata", script))
	job.Write("order", order)
	job.Must(syscall.Mkfifo(filepath.Join(job.Dir, "release"), 0o600))
	return &training{Job: job, cluster: cluster, perNode: perNode, launchers: []*rig.Process{job.Launch("a"), job.Launch("b")}}
}

func (tr *training) await(description string, is func(api.Job) bool) api.Job {
	tr.T.Helper()
	return tr.cluster.AwaitJobThat(jobName, description, is)
}

// expect waits for a stall with a verdict on exactly some ranks, and checks where the first is.
func (tr *training) expect(verdict api.Verdict, ranks, function string) api.Stall {
	tr.T.Helper()
	stall := tr.await(fmt.Sprintf("to be %s by %s in %s", verdict, ranks, function), func(job api.Job) bool {
		return job.Stall != nil && job.Stall.Verdict == verdict && job.Stall.Ranks == ranks &&
			strings.Contains(strings.Join(job.Stall.Culprits[0].Stack, "\n"), " in "+function)
	}).Stall
	culprit := stall.Culprits[0]
	tr.Equal("the culprit's node", culprit.Node, string(rune('a'+culprit.Rank/tr.perNode)))
	tr.Contains(rig.Text(tr.T, fmt.Sprintf("/proc/%d/environ", culprit.PID)), fmt.Sprintf("\x00RANK=%d\x00", culprit.Rank))
	tr.T.Log(stall.Summary)
	return *stall
}

// resume ends a fault, and waits until the ranks advance again.
func (tr *training) resume(keys string) {
	tr.T.Helper()
	tr.Write("order", "")
	release, err := os.OpenFile(filepath.Join(tr.Dir, "release"), os.O_RDWR, 0)
	tr.Must(err)
	defer release.Close()
	_, err = release.WriteString(keys)
	tr.Must(err)
	job := tr.await("to advance again", func(job api.Job) bool { return job.Stall == nil })
	tr.Equal("the generation", job.Generation, int64(1))
}

// outlast waits until a stall has lasted for some time, with the same verdict on the same ranks.
func (tr *training) outlast(stall api.Stall, length time.Duration) {
	tr.T.Helper()
	tr.await(fmt.Sprint("to stay in one pause for ", length), func(job api.Job) bool {
		return stall.Same(job.Stall) && time.Since(stall.Since) >= length
	})
}

// The jobs mostly sleep, so they all run at once, and do not wait for the turns that -parallel gives.
func TestFrameworksHangs(t *testing.T) {
	var all sync.WaitGroup
	for name, test := range map[string]func(*testing.T){
		"are named through tp, pp and dp":      hangsAreNamedThroughTPPPAndDP,
		"a slow rank is named, and no stage":   slowRankIsNamedAndItsStageIsNot,
		"pauses restart nothing under auto":    pausesRestartNothing,
		"end a generation, naming the culprit": hungGenerationsEndWithTheCulprit,
	} {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}

func hangsAreNamedThroughTPPPAndDP(t *testing.T) {
	tr := train(t, "train.py", "absent 6", 4, []string{"TP=2"}, "--parallel", "tp=2,pp=2")
	tr.expect(api.VerdictAbsent, "6", "asleep")
	tr.resume("")

	tr.Write("order", "asleep 1")
	stall := tr.expect(api.VerdictStalled, "1", "asleep")
	for _, wait := range []api.Wait{
		{Ranks: "0", For: "1", Operation: "all_reduce", Group: "tp", Members: "0-1"},
		{Ranks: "4", For: "0", Operation: "recv"},
		{Ranks: "5", For: "1", Operation: "recv"},
		{Ranks: "2", For: "0", Operation: "all_reduce", Group: "dp", Members: "0,2"},
		{Ranks: "7", For: "5", Operation: "all_reduce", Group: "dp", Members: "5,7"},
	} {
		if !slices.Contains(stall.Waits, wait) {
			t.Errorf("%v is not among the waits %v", wait, stall.Waits)
		}
	}
	line := stall.Culprits[0].Stack[0]
	tr.Contains(line, "train.py:")
	tr.Contains(tr.cluster.Ctl("status").Succeed(), "stalled; no rank has advanced for", "Rank 1:", "rank 4 waits for 0 in recv")
	tr.Contains(tr.cluster.Ctl("events").Succeed(), "rank 1 is stalled: on a")
	tr.Contains(tr.cluster.Ctl("stacks").Succeed(), "rank 1\n    train.py:", "ranks 2-3,6-7 (4)\n")
	tr.cluster.Admin().Do(t, "GET /metrics").Expect(200, `rankcoord_job_stall_culprit{`, `rank="1"`, `verdict="stalled"`)
	tr.launchers[1].Await("rank 1 is stalled: on a")
	tr.checkLiveGroups()
	tr.resume("")

	tr.Write("order", "gil 2")
	tr.Equal("what it does", tr.expect(api.VerdictStalled, "2", "gil").Culprits[0].Doing, "holds the GIL")
	tr.Contains(tr.cluster.Ctl("stacks", "--rank", "2").Succeed(), "rank 2 holds the GIL\n", " in gil\n")
	tr.resume("")

	tr.Write("order", "stopped 7")
	tr.await("to wait for rank 7", func(api.Job) bool { _, err := os.Stat(filepath.Join(tr.Dir, "stop-me")); return err == nil })
	var stacks api.Stacks
	tr.cluster.CtlJSON(&stacks, "stacks", "--rank", "7") // so that it has been seen where it will stop
	pid, _ := strconv.Atoi(tr.Read("stop-me"))
	tr.Must(syscall.Kill(pid, syscall.SIGSTOP))
	tr.expect(api.VerdictStopped, "7", "")
	tr.Must(syscall.Kill(pid, syscall.SIGCONT))
	tr.resume("")

	tr.Write("order", "skip 5")
	tr.Equal("what it does", tr.expect(api.VerdictMismatch, "5", "step").Culprits[0].Doing, "is in barrier in group default_group")
}

// checkLiveGroups compares the groups that the script has built with those of its layout.
func (tr *training) checkLiveGroups() {
	var live api.LiveGroups
	var declared struct{ Groups []groups.Group }
	tr.cluster.CtlJSON(&live, "groups", "--live")
	tr.cluster.CtlJSON(&declared, "groups", "--kind", "default_group,tp,dp")
	byComm := func(a, b groups.Group) int { return strings.Compare(a.Comm, b.Comm) }
	tr.Equal("the live groups", slices.SortedFunc(slices.Values(live.Groups), byComm), slices.SortedFunc(slices.Values(declared.Groups), byComm))
	tr.Equal("the tp groups in a node", live.Locality[1].InNode, 4)
	tr.Equal("the default groups that cross", live.Locality[0].InNode, 0)

	var own, planned any
	tr.cluster.CtlJSON(&own, "groups", "--live", "--rank", "3", "--kind", "tp")
	tr.cluster.CtlJSON(&planned, "groups", "--rank", "3", "--kind", "tp")
	tr.Equal("a rank's live groups", own, planned)
	tr.Contains(tr.cluster.Ctl("groups", "--live").Succeed(), "dp_3", "IN A NODE")
}

func slowRankIsNamedAndItsStageIsNot(t *testing.T) {
	tr := train(t, "train.py", "slow 3", 2, []string{"TP=1"})
	slow := tr.await("to have a slow rank", func(job api.Job) bool { return len(job.Slow) > 0 }).Slow
	if len(slow) != 1 || slow[0].Rank != 3 || slow[0].Node != "b" || slow[0].Ratio < 1.2 || slow[0].Ratio > 2.5 {
		t.Errorf("the slow ranks are %v, where rank 3 about doubles each step", slow)
	}
	tr.launchers[0].Await("rank 3 on b is slow")
	tr.Contains(tr.cluster.Ctl("status").Succeed(), "rank 3 on b is slow")

	tr.Write("order", "uninterruptible 1")
	tr.Equal("what it does", tr.expect(api.VerdictStopped, "1", "uninterruptible").Culprits[0].Doing, "is in uninterruptible sleep")
	tr.resume("")

	tr.Write("order", "deadlock 3")
	tr.expect(api.VerdictDeadlock, "1,3", "step")
}

func pausesRestartNothing(t *testing.T) {
	tr := train(t, "train.py", "saving 0", 1, []string{"TP=1"}, "--hang-timeout", "auto")
	tr.await("to be saving", func(api.Job) bool { _, err := os.Stat(filepath.Join(tr.Dir, "checkpoint")); return err == nil })
	stall := tr.expect(api.VerdictWorking, "0", "saving")
	for _, task := range []struct{ order, frame string }{{"compiling 0", "_dynamo/convert_frame.py"}, {"evaluating 0", " in evaluating\n"}} {
		tr.Write("order", task.order)
		tr.await("to be "+task.order, func(api.Job) bool {
			return strings.Contains(tr.cluster.Ctl("stacks", "--rank", "0").Succeed(), task.frame)
		})
		tr.outlast(stall, time.Since(stall.Since)+6*time.Second)
	}
	tr.outlast(stall, 25*time.Second)
	tr.resume("")
	tr.Write("order", "debugging 0")
	tr.Equal("what it does", tr.expect(api.VerdictWorking, "0", "debugging").Culprits[0].Doing, "is in a debugger")
	tr.resume("continue\n")
	for _, launcher := range tr.launchers {
		if output := launcher.Stderr(); strings.Contains(output, "rank 0 is ") {
			t.Errorf("a launcher has warned of a rank that was only busy:\n%s", output)
		}
	}

	// Had auto learnt nothing from the first pause, it would end this one after a minute.
	tr.Write("order", "loading 1")
	stall = tr.expect(api.VerdictStalled, "1", "loading")
	tr.Equal("what it does", stall.Culprits[0].Doing, "is loading data")
	tr.outlast(stall, time.Minute+2*time.Second)
	tr.resume("")

	// Two ranks have no majority, so only their earlier steps tell which is wrong.
	tr.Write("order", "skip 0")
	tr.expect(api.VerdictMismatch, "0", "step")
}

func hungGenerationsEndWithTheCulprit(t *testing.T) {
	tr := train(t, "restarts.py", "", 1, []string{"TORCHELASTIC_ENABLE_FILE_TIMER=1"}, "--max-restarts", "2", "--hang-timeout", "15s")
	failure := func(generation int64) api.Failure {
		job := tr.await(fmt.Sprint("to be past generation ", generation), func(job api.Job) bool { return job.Generation > generation })
		tr.Equal("the restarts", job.Restarts, int(generation))
		tr.Contains(job.Failure.Output, "restarts.py:", " in read_next_batch")
		return *job.Failure
	}
	hung := failure(1)
	tr.Equal("the rank", hung.Rank, 1)
	tr.Contains(hung.String(), "no rank advanced for 15s", "rank 1 is stalled: on b", "in read_next_batch")

	timedOut := failure(2)
	tr.Equal("the rank", timedOut.Rank, 0)
	tr.Contains(timedOut.String(), "rank 1 gave up waiting", "rank 0 is stalled: on a")
	tr.Equal("the bytes that were saved during the grace", len(tr.Read("saved")), 3<<16)

	rig.ExpectEnd(t, tr.launchers[1], 128+int(syscall.SIGKILL), "rank 1 on b was killed by SIGKILL")
	tr.Contains(tr.launchers[1].Stderr(), "scope=overrun")
}
