//go:build linux && frameworks

package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// The page's python block is train.py, a console block has commands with their
// output, and a text block has what the launcher prints next.
func TestFrameworksFirstJobGoesAsThePageShows(t *testing.T) {
	w := newWalkthrough(t)
	for _, block := range codeBlock.FindAllStringSubmatch(rig.Text(t, rig.Root("docs", "first-job.md")), -1) {
		switch language, text := block[1], block[2]; language {
		case "python":
			w.Write("train.py", text)
		case "console":
			for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(exchange, "\n")
				w.run(command, shown)
			}
		case "text":
			w.awaitLauncher(text)
		default:
			t.Fatalf("nothing checks this block:\n%s", block[0])
		}
	}
	w.launcher.Signal(syscall.SIGINT)
	w.Equal("the status after Ctrl-C", w.launcher.Wait(), 130)
}

// walkthrough is a reader's two terminals.
type walkthrough struct {
	*rig.Job
	path     string
	launcher *rig.Process
	// read counts the launcher's lines that the page has gone past.
	read int
}

// newWalkthrough gives the reader a Python environment that has PyTorch, and nothing of rankcoord.
func newWalkthrough(t *testing.T) *walkthrough {
	venv := t.TempDir()
	rig.Tool(t, venv, rig.Python(t), "-m", "venv", "--system-site-packages", ".")
	path := "PATH=" + filepath.Join(venv, "bin") + ":" + os.Getenv("PATH")
	return &walkthrough{Job: rig.NewJob(t).With(path, "COORD_NAME=node01"), path: path}
}

func (w *walkthrough) run(command, shown string) {
	shell := rig.Program{Argv: []string{"sh", "-c", "exec " + command + " 2>&1"}, Env: w.Env, Dir: w.Dir}
	switch {
	case strings.HasPrefix(command, "pip "):
		rig.Tool(w.T, rig.Root(), "env", w.path, "PIP_NO_INDEX=1", "PIP_NO_CACHE_DIR=1", "sh", "-c", command)
	case strings.HasPrefix(command, "coordctl run "):
		shell.Argv[2] = "exec " + command + " >&2" // one stream keeps the order, and the rig looks for standbys in this one
		w.launcher = shell.Start(w.T)
		w.AwaitStandbys(w.launcher)
		w.awaitLauncher(shown)
	default:
		// A reader is slower than the job, so the test asks until the job has caught up.
		rig.Eventually(w.T, "the page's output of "+command, func() error {
			output, err := shell.Output(w.T)
			w.Must(err)
			if _, err = find(shown, strings.Split(output, "\n")); err == nil {
				w.T.Logf("$ %s\n%s", command, output)
			}
			return err
		})
	}
}

func (w *walkthrough) awaitLauncher(shown string) {
	rig.Eventually(w.T, "the page's output of the launcher", func() error {
		lines := strings.Split(w.launcher.Stderr(), "\n")[w.read:]
		count, err := find(shown, lines)
		if err == nil {
			w.T.Logf("the launcher:\n%s", strings.Join(lines[:count], "\n"))
			w.read += count
		}
		return err
	})
}

// varying matches what differs from run to run: times, durations, the steps of a start
// that took long enough to be listed, uids, process ids and the widths of columns.
var varying = regexp.MustCompile(`^time=\S+|\b[\d.]+[sm]\b|: (?:[a-z ]+ [\d.]+s(?:, |$))+$|uid \w+|pid \d+| +\d+ +cpu$|  +`)

// find looks for the shown lines in order, and returns how many lines of the output that takes.
// Others may come between, such as PyTorch's warnings.
func find(shown string, output []string) (count int, err error) {
	for want := range strings.Lines(shown) {
		if want = strings.TrimSuffix(want, "\n"); want == "..." {
			continue
		}
		at := slices.IndexFunc(output[count:], func(got string) bool {
			return varying.ReplaceAllString(got, "*") == varying.ReplaceAllString(want, "*")
		})
		if at < 0 {
			return 0, fmt.Errorf("there is no line like\n%s\nin\n%s", want, strings.Join(output[count:], "\n"))
		}
		count += at + 1
	}
	return count, nil
}
