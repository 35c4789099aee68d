package watch

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/launcher/hook"
)

// script is a real interpreter as rank 0 of a watched generation.
type script struct {
	*exec.Cmd
	watcher *Watcher
	output  strings.Builder
	stdin   io.WriteCloser
}

func (s *script) PIDs() []int    { return []int{s.Process.Pid} }
func (s *script) KillWorker(int) { _ = s.Process.Kill() }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startScript(t *testing.T, text string) *script {
	t.Helper()
	watcher, err := New("", slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(watcher.Close)
	file := filepath.Join(t.TempDir(), "train.py")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	// python3 may be a version manager's wrapper.
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)

	s := &script{Cmd: exec.CommandContext(ctx, string(python), file), watcher: watcher}
	s.Stdout, s.Stderr = &s.output, &s.output
	s.Env, err = hook.Install(append(os.Environ(), watcher.Variable(0)))
	must(t, err)
	s.stdin, err = s.StdinPipe()
	must(t, err)
	started := watcher.Begin([]api.Assignment{{Generation: 1, Nodes: 1}})
	must(t, s.Start())
	started(s)
	return s
}

// await returns the first report on the rank that is as described.
func (s *script) await(t *testing.T, activity model.Activity, doing, frame string) {
	t.Helper()
	var last model.RankProgress
	for limit := time.After(time.Minute); last.Activity != activity || last.Doing != doing || !slices.Contains(last.Stack, frame); {
		select {
		case report := <-s.watcher.Reports():
			last = report.Ranks[0]
		case <-limit:
			t.Fatalf("the rank never was %s (%q) at %s, but lastly %+v", activity, doing, frame, last)
		}
	}
	if last.PID != s.Process.Pid {
		t.Errorf("the pid is %d, not %d", last.PID, s.Process.Pid)
	}
}

func TestWhatAWorkerDoesInAPause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		line     string
		activity model.Activity
		doing    string
	}{
		{"os.read(0, 1)", model.Still, ""},
		{"ctypes.PyDLL(None).getchar()", model.Still, "holds the GIL"},
		{"while not select.select([0], [], [], 0.1)[0]: os.write(null, bytes(9999))", model.Busy, ""},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			s := startScript(t, "import ctypes, os, select\nnull = os.open(os.devnull, os.O_WRONLY)\n"+c.line+"\nprint('unharmed')")
			s.await(t, c.activity, c.doing, "train.py:3 in <module>")
			if c.activity == model.Still && c.doing == "" {
				must(t, s.Process.Signal(syscall.SIGSTOP))
				s.await(t, model.Stopped, "is stopped", "train.py:3 in <module>")
				must(t, s.Process.Signal(syscall.SIGCONT))
			}
			must(t, s.stdin.Close())
			if err := s.Wait(); err != nil || s.output.String() != "unharmed\n" {
				t.Errorf("the script ended with %v, having written %q", err, &s.output)
			}
		})
	}
}

func TestAHealthyScriptIsUnchanged(t *testing.T) {
	t.Parallel()
	s := startScript(t, `import os, signal, sys, threading
assert threading.enumerate() == [threading.main_thread()]
assert "COORD_HOOK_WATCH" not in os.environ
assert not signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
os.kill(os.getpid(), signal.SIGUSR1)  # any thread that did not block it would die of it
assert signal.sigwait({signal.SIGUSR1})
for _ in range(5):
    if (child := os.fork()) == 0:
        assert not any(os.path.exists(f"/proc/self/fd/{fd}") for fd in range(3, 9))
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
os.read(0, 1)
os.closerange(3, 99)
with open(__file__ + ".own", "w+") as own:  # which gets the connection's descriptor
    threading.Event().wait(0.4)
    assert own.read() == "" and own.tell() == 0
print("unharmed")
`)
	s.await(t, model.Still, "", "train.py:12 in <module>")
	must(t, s.stdin.Close())
	if err := s.Wait(); err != nil || s.output.String() != "unharmed\n" {
		t.Errorf("the script ended with %v, having written %q", err, &s.output)
	}
}

func TestAScriptThatHandlesEverySignalIsSentNone(t *testing.T) {
	t.Parallel()
	s := startScript(t, `import ctypes, os, signal
for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
    signal.signal(number, print)
getchar = ctypes.PyDLL(None).getchar; os.read(0, 1); getchar()`)
	s.await(t, model.Still, "", "train.py:4 in <module>")
	_, err := s.stdin.Write([]byte{0})
	must(t, err)
	for held := time.Now(); time.Since(held) < dumpAfter+2*quietPeriod; {
		s.await(t, model.Still, "holds the GIL", "train.py:4 in <module>")
	}
	must(t, s.stdin.Close())
	if err := s.Wait(); err != nil || s.output.Len() > 0 {
		t.Errorf("the script ended with %v, having written %q", err, &s.output)
	}
}

// gevent replaces what starts a thread, and the hook starts one after each fork.
func TestAScriptMayPatchThreadsAndSleep(t *testing.T) {
	t.Parallel()
	s := startScript(t, `import _thread, os, time
_thread.start_new_thread = _thread.get_ident = time.sleep = None
os.waitpid(os.fork() or os._exit(0), 0)
os.read(0, 1)`)
	s.await(t, model.Still, "", "train.py:4 in <module>")
	must(t, s.stdin.Close())
	if err := s.Wait(); err != nil || s.output.Len() > 0 {
		t.Errorf("the script ended with %v, having written %q", err, &s.output)
	}
}

func TestASegmentationFaultShowsItsStack(t *testing.T) {
	t.Parallel()
	s := startScript(t, "import ctypes, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nctypes.string_at(0)")
	if err := s.Wait(); !strings.Contains(fmt.Sprint(err), "segmentation fault") || !strings.Contains(s.output.String(), `train.py", line 3 in <module>`) {
		t.Errorf("the script ended with %v, having written %q", err, &s.output)
	}
}
