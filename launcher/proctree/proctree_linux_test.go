package proctree

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

// family is a worker that prints the process ids of a child, of a daemon that
// has left its session and its environment, and of itself. All ignore SIGTERM.
const family = `trap '' TERM
sleep 300 & echo $!
(setsid env -i sh -c 'echo $$; exec sleep 300' &) | head -n 1
echo $$; wait`

// TestMain lets the test binary play a caller that is then killed.
func TestMain(m *testing.M) {
	scratch := os.Getenv("PROCTREE_TEST_SCRATCH")
	if scratch == "" {
		os.Exit(m.Run())
	}
	tree, err := Start([]Command{shell(family, os.Stdout)}, scratch)
	if err != nil {
		panic(err)
	}
	<-tree.Exits()
}

func shell(script string, output *os.File) Command {
	return Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: os.Environ(), Stdout: output, Stderr: output}
}

// start runs the commands with one pipe for all of their output.
func start(t *testing.T, commands ...Command) (*Tree, *bufio.Reader) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	for i := range commands {
		commands[i].Stdout, commands[i].Stderr = writer, writer
	}
	tree, err := Start(commands, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		tree.Kill()
		rest(tree)
		reader.Close()
	})
	return tree, bufio.NewReader(reader)
}

func rest(tree *Tree) (exits []Exit) {
	for exit := range tree.Exits() {
		exits = append(exits, exit)
	}
	return exits
}

func line(t *testing.T, output *bufio.Reader) string {
	t.Helper()
	text, err := output.ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(text, "\n")
}

func pids(t *testing.T, output *bufio.Reader, count int) (pids []int) {
	t.Helper()
	for range count {
		pid, err := strconv.Atoi(line(t, output))
		if err != nil {
			t.Fatal(err)
		}
		pids = append(pids, pid)
	}
	return pids
}

func assertGone(t *testing.T, pids []int) {
	t.Helper()
	for _, pid := range pids {
		if syscall.Kill(pid, 0) == nil {
			t.Errorf("process %d is still there", pid)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

func TestEachEndIsReported(t *testing.T) {
	tree, _ := start(t, shell("exit 0", nil), shell("exit 7", nil), shell("kill -USR1 $$", nil), Command{Path: "/no/such/program"})
	got := make([]Exit, 4)
	for range got {
		exit := <-tree.Exits()
		got[exit.Index] = exit
	}
	want := []Exit{
		{Index: 0},
		{Index: 1, Status: 7},
		{Index: 2, Status: 128 + int(syscall.SIGUSR1), Signal: "SIGUSR1"},
		{Index: 3, Status: 127, Trouble: "cannot run /no/such/program: no such file or directory"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCommandsGetTheirOwnBytesAndDescriptors(t *testing.T) {
	command := shell(`echo "$ODD"; for fd in 3 4 5 6 7 8; do [ -e /proc/$$/fd/$fd ] && echo "open: $fd"; done; echo end`, nil)
	command.Env = append(command.Env, "ODD=\xff\xfe")
	_, output := start(t, command, shell("true", nil))
	if got := line(t, output) + " " + line(t, output); got != "\xff\xfe end" {
		t.Errorf("got %q", got)
	}
}

func TestStopKillsWhatIgnoresIt(t *testing.T) {
	tree, output := start(t, shell(family, nil))
	all := pids(t, output, 3)
	tree.Stop(syscall.SIGTERM, time.Millisecond)
	if got := rest(tree); len(got) != 1 || got[0].Signal != "SIGKILL" {
		t.Errorf("exits = %+v, want one by SIGKILL", got)
	}
	assertGone(t, all)
}

func TestGraceCoversTheProgramUnderAWrapper(t *testing.T) {
	// The inner shell saves its work only after the outer one is gone.
	tree, output := start(t, shell(`OUTER=$$ sh -c 'trap "while kill -0 $OUTER 2>&-; do :; done; echo saved; exit" TERM; echo ready; while :; do sleep 0.05 & wait; done'; true`, nil))
	line(t, output)
	tree.Stop(syscall.SIGTERM, time.Hour)
	rest(tree)
	if got, _ := io.ReadAll(output); !strings.Contains(string(got), "saved") {
		t.Errorf("output = %q, want the work saved", got)
	}
}

func TestLeftoversOfAnEndedCommandGetNoGrace(t *testing.T) {
	tree, output := start(t, shell(strings.TrimSuffix(family, "; wait"), nil))
	all := pids(t, output, 3)
	<-tree.Exits()
	tree.Stop(syscall.SIGTERM, time.Hour)
	rest(tree)
	assertGone(t, all)
}

func TestSignalStopsNothing(t *testing.T) {
	tree, output := start(t, shell(`trap 'echo got' USR2; echo ready; while :; do sleep 0.05 & wait; done`, nil))
	line(t, output)
	for range 2 {
		tree.Signal(syscall.SIGUSR2)
		if got := line(t, output); got != "got" {
			t.Fatalf("got %q", got)
		}
	}
}

func TestNothingOutlivesAKilledCaller(t *testing.T) {
	scratch := t.TempDir()
	caller := exec.Command(os.Args[0])
	caller.Env = append(os.Environ(), "PROCTREE_TEST_SCRATCH="+scratch)
	caller.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := caller.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	// The keeper inherits this pipe, so Wait returns only after the keeper has.
	caller.Stderr = io.Discard
	if err := caller.Start(); err != nil {
		t.Fatal(err)
	}
	all := pids(t, bufio.NewReader(stdout), 3)
	if err := syscall.Kill(-caller.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = caller.Wait()
	assertGone(t, all)
	if _, err := os.Stat(scratch); !os.IsNotExist(err) {
		t.Errorf("the scratch folder is still there: %v", err)
	}
}

func TestKilledKeeperIsAFailure(t *testing.T) {
	tree, output := start(t, shell(`echo $PPID; exec sleep 300`, nil))
	if err := syscall.Kill(pids(t, output, 1)[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if got := rest(tree); len(got) != 1 || got[0].Status != 137 || !strings.Contains(got[0].Trouble, keeperName) {
		t.Errorf("exits = %+v", got)
	}
	_, _ = io.ReadAll(output) // returns once the worker is dead
}

func TestCPUsBindOneCommandOnly(t *testing.T) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	const count = `echo "$0 $(env -u OMP_NUM_THREADS nproc)"`
	bound, free := shell(count, nil), shell(count, nil)
	bound.Args, bound.CPUs = append(bound.Args, "bound"), []int{cpu}
	free.Args = append(free.Args, "free")
	_, output := start(t, bound, free)
	got := map[string]bool{line(t, output): true, line(t, output): true}
	if want := map[string]bool{"bound 1": true, fmt.Sprint("free ", allowed.Count()): true}; !cmp.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
