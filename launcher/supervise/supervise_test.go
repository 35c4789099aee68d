//go:build unix

package supervise

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/console"
)

type result struct {
	exits []api.Exit
	// stdout and stderr have their lines sorted.
	stdout, stderr string
}

func starter(script string, logs *Logs) *Starter {
	return &Starter{
		Path: "/bin/sh", Args: []string{"sh", "-c", script}, RunID: "any text", Logs: logs,
		Environ: func(a api.Assignment) []string {
			return []string{"PATH=" + os.Getenv("PATH"), fmt.Sprint("RANK=", a.Rank), "TORCHELASTIC_RUN_ID=job"}
		},
		Stdout: console.NewStream(new(bytes.Buffer)), Stderr: console.NewStream(new(bytes.Buffer)),
	}
}

// start runs ranks from 4 upward, in generation 2.
func start(t *testing.T, s *Starter, workers int) *Group {
	t.Helper()
	var assignments []api.Assignment
	for i := range workers {
		assignments = append(assignments, api.Assignment{Generation: 2, Rank: 4 + i, LocalRank: i, LocalWorldSize: workers})
	}
	g, err := s.Start(assignments)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func finish(t *testing.T, g *Group) {
	t.Helper()
	g.Stop(syscall.SIGTERM, time.Minute)
	for exit := range g.Exits() {
		t.Errorf("a worker that was stopped was reported: %+v", exit)
	}
}

func runAll(t *testing.T, script string, workers int, logs *Logs) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	s := starter(script, logs)
	s.Stdout, s.Stderr = console.NewPair(&stdout, &stderr)
	g := start(t, s, workers)
	var r result
	for range workers {
		r.exits = append(r.exits, <-g.Exits())
	}
	finish(t, g)
	console.Flush(false, s.Stdout, s.Stderr)
	r.stdout, r.stderr = sorted(stdout.String()), sorted(stderr.String())
	return r
}

func sorted(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

func filesUnder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(dir)
	if err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(root, name)
		files[name] = sorted(string(text))
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

func TestOutputGoesWhereItIsSent(t *testing.T) {
	for name, test := range map[string]struct {
		logs           Logs
		stdout, stderr string
		files          map[string]string
	}{
		"plain":  {stdout: "out4\nout5\n", stderr: "err4\nerr5\n", files: map[string]string{}},
		"filter": {logs: Logs{Shown: []int{1}}, stdout: "out5\n", stderr: "err5\n", files: map[string]string{}},
		"redirects by rank": {
			logs:   Logs{Redirects: Selection{ByRank: map[int]Streams{0: Stdout, 1: Stderr}}},
			stdout: "out5\n", stderr: "err4\n",
			files: map[string]string{"attempt_1/0/stdout.log": "out4\n", "attempt_1/1/stderr.log": "err5"},
		},
		"tee under a filter": {
			logs:   Logs{Tee: Selection{All: Stdout}, Role: "train", Shown: []int{0}},
			stdout: "[train0]:out4\n", stderr: "err4\n",
			files: map[string]string{"attempt_1/0/stdout.log": "out4\n", "attempt_1/1/stdout.log": "out5\n"},
		},
		"tee with a template and duplicates": {
			logs:   Logs{Tee: Selection{All: Stdout}, Prefix: "${rank}/$local_rank ", Duplicate: map[Streams][]string{Stdout: {"t5"}}},
			stdout: "4/0 out4\n5/1 out5\n", stderr: "err4\nerr5\n",
			files: map[string]string{
				"attempt_1/0/stdout.log": "out4\n", "attempt_1/1/stdout.log": "out5\n", "attempt_1/filtered_stdout.log": "5/1 out5\n",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.logs.Dir = t.TempDir()
			folder, err := test.logs.Create("job")
			if err != nil {
				t.Fatal(err)
			}
			got := runAll(t, `printf out; echo $RANK; printf err$RANK >&2`, 2, &test.logs)
			if got.stdout != test.stdout || got.stderr != test.stderr {
				t.Errorf("the console has %q and %q, want %q and %q", got.stdout, got.stderr, test.stdout, test.stderr)
			}
			if diff := cmp.Diff(test.files, filesUnder(t, folder)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFailureIsExplained(t *testing.T) {
	const recorded = `'{"message": {"message": "ValueError: x", "extraInfo": {"py_callstack": "Traceback\nValueError: x\n"}}}'`
	for name, test := range map[string]struct {
		script string
		want   api.Exit
	}{
		"by its error file":         {"printf %s " + recorded + ` >$TORCHELASTIC_ERROR_FILE; echo noise >&2; exit 1`, api.Exit{Status: 1, Output: "Traceback\nValueError: x"}},
		"by a plain error file":     {`echo '{"message": "no data"}' >$TORCHELASTIC_ERROR_FILE; exit 1`, api.Exit{Status: 1, Output: "no data"}},
		"by stderr":                 {`echo '{' >$TORCHELASTIC_ERROR_FILE; echo out; echo err >&2; exit 3`, api.Exit{Status: 3, Output: "err"}},
		"by stdout":                 {`echo out; kill -9 $$`, api.Exit{Status: 137, Signal: "SIGKILL", Output: "out"}},
		"while a child has its end": {`sleep 300 & echo last >&2; exit 2`, api.Exit{Status: 2, Output: "last"}},
		"but success is not":        {`echo fine >&2`, api.Exit{}},
	} {
		t.Run(name, func(t *testing.T) {
			test.want.Generation, test.want.Rank = 2, 4
			if diff := cmp.Diff(test.want, runAll(t, test.script, 1, new(Logs)).exits[0], cmpopts.IgnoreFields(api.Exit{}, "Time")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLastWords(t *testing.T) {
	frames := strings.Repeat("  frame\n", 2*lastLines)
	traceback := "[rank0]: Traceback (most recent call last):\n" + frames + "KeyError"
	for output, want := range map[string]string{
		"":                            "",
		"10%\r20%\r\ndone\n":          "20%\ndone",
		frames + "end\n":              strings.Repeat("  frame\n", lastLines-1) + "end",
		"step 1\n" + traceback + "\n": traceback,
	} {
		if got := lastWords(output); got != want {
			t.Errorf("lastWords(%q) = %q, want %q", output, got, want)
		}
	}
}

func TestWorkersKnowTheirRunAndLeaveNothingBehind(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	logs := new(Logs)
	if folder, err := logs.Create("job"); folder != "" || err != nil {
		t.Fatalf("Create = %q, %v, though no files were asked for", folder, err)
	}
	got := runAll(t, `touch "$TORCHELASTIC_ERROR_FILE" && echo "$RANK $TORCHELASTIC_RUN_ID"`, 2, logs)
	if want := "4 any text\n5 any text\n"; got.stdout != want {
		t.Errorf("got %q, want %q", got.stdout, want)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestStoppedWorkersAreNotReported(t *testing.T) {
	finish(t, start(t, starter("exec sleep 300", new(Logs)), 2))
}

func TestAClosedConsoleReachesTheWorker(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	s := starter("exec yes", new(Logs))
	s.Stdout = console.NewStream(writer)
	g := start(t, s, 1)
	if exit := <-g.Exits(); exit.Signal != "SIGPIPE" {
		t.Errorf("exit = %+v, want one by SIGPIPE", exit)
	}
	finish(t, g)
}

func TestDirectChangesNothingOfTheCommand(t *testing.T) {
	var stderr bytes.Buffer
	s := starter(`printf '%s %s' '${local_rank}' $TORCHELASTIC_RUN_ID >&2; exit 3`, nil)
	s.Direct, s.RunID, s.Stderr = true, "", console.NewStream(&stderr)
	g := start(t, s, 1)
	exit := <-g.Exits()
	finish(t, g)
	if want := "${local_rank} job"; stderr.String() != want || exit.Output != want {
		t.Errorf("stderr has %q and the exit %q, want %q", stderr.String(), exit.Output, want)
	}
}
