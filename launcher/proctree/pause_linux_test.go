package proctree

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	limit, tick := time.After(30*time.Second), time.Tick(2*time.Millisecond)
	for !holds() {
		select {
		case <-limit:
			t.Fatal("never saw that", what)
		case <-tick:
		}
	}
}

func isStopped(pid int) bool {
	s := readStat(pid)
	return len(s) > 0 && string(s[0]) == "T"
}

func awaitPaused(t *testing.T, pids []int) {
	t.Helper()
	eventually(t, "all are paused", func() bool {
		return !slices.ContainsFunc(pids, func(pid int) bool { return !isStopped(pid) })
	})
}

func TestRunForPausesAndResumesEveryDescendant(t *testing.T) {
	t.Parallel()
	tree, output := start(t, shell(family, nil))
	all := pids(t, output, 3)
	for _, d := range []time.Duration{0, 20 * time.Millisecond, -time.Hour} {
		tree.RunFor(d)
		awaitPaused(t, all)
		tree.RunFor(Forever)
		eventually(t, "all run again", func() bool { return !slices.ContainsFunc(all, isStopped) })
	}
}

func TestPauseCatchesWhatIsBeingForked(t *testing.T) {
	t.Parallel()
	tree, output := start(t, shell(`echo $PPID; setsid sh -c 'i=0; while [ $i -lt 200 ]; do setsid sleep 300 & echo $!; i=$((i+1)); done; wait' & wait`, nil))
	keeper := pids(t, output, 5)[0]
	tree.RunFor(0)
	eventually(t, "nothing under the keeper runs", func() bool {
		under := map[int]bool{keeper: true}
		for _, p := range descendants() {
			if under[p.parent] {
				under[p.pid] = true
				if !isStopped(p.pid) {
					return false
				}
			}
		}
		return true
	})
}

func TestPausedCommandsNeverRunAgain(t *testing.T) {
	t.Parallel()
	// The second shell has a process group of its own, which the kernel would continue if it were orphaned.
	const saver = `trap "echo saved" TERM HUP CONT; echo $$; while :; do sleep 300 & wait; done`
	for name, end := range map[string]func(*Tree){
		"Stop": func(tree *Tree) { tree.Stop(syscall.SIGTERM, time.Hour) },
		"Kill": (*Tree).Kill,
	} {
		t.Run(name, func(t *testing.T) {
			tree, output := start(t, shell(`bash -mc 'sh -c "$0" & wait; sleep 300' '`+saver+`' 2>&- & `+saver, nil))
			all := pids(t, output, 2)
			tree.RunFor(0)
			awaitPaused(t, all)
			end(tree)
			if got := rest(tree); len(got) != 1 || got[0].Signal != "SIGKILL" {
				t.Errorf("exits = %+v, want one by SIGKILL", got)
			}
			if said, _ := io.ReadAll(output); strings.Contains(string(said), "saved") {
				t.Errorf("a paused command said %q", said)
			}
		})
	}
}

func TestAFrozenKeeperBlocksNobody(t *testing.T) {
	t.Parallel()
	tree, output := start(t, shell(`echo $PPID; echo $$; exec sleep 300`, nil))
	both := pids(t, output, 2)
	keeper, _ := os.FindProcess(both[0])
	_ = keeper.Signal(syscall.SIGSTOP)
	for range 100_000 {
		tree.RunFor(time.Hour)
	}
	tree.RunFor(time.Millisecond)
	_ = keeper.Signal(syscall.SIGCONT)
	awaitPaused(t, both[1:])
}

func TestACommandThatDiedBeforeTheStopIsNotStopped(t *testing.T) {
	t.Parallel()
	tree, output := start(t, shell(`echo $PPID; echo $$; exec sleep 300`, nil), shell("exec sleep 300", nil))
	both := pids(t, output, 2)
	_ = syscall.Kill(both[0], syscall.SIGSTOP)
	awaitPaused(t, both[:1])
	_ = syscall.Kill(both[1], syscall.SIGKILL)
	tree.Stop(syscall.SIGTERM, time.Hour)
	_ = syscall.Kill(both[0], syscall.SIGCONT)
	for _, exit := range rest(tree) {
		if exit.Stopped != (exit.Index == 1) {
			t.Errorf("exit = %+v", exit)
		}
	}
}
