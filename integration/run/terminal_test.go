//go:build linux

package run

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// screen is the user's side of a terminal.
type screen struct {
	*os.File
	t    *testing.T
	mu   sync.Mutex
	text []byte
}

// onScreen gives j's launchers a terminal of 123 columns for all three streams.
func onScreen(t *testing.T, j *rig.Job) (*rig.Job, *screen) {
	user, terminal, err := pty.Open()
	j.Must(err)
	t.Cleanup(func() {
		terminal.Close()
		user.Close()
	})
	j.Must(pty.Setsize(user, &pty.Winsize{Rows: 40, Cols: 123}))
	s := &screen{File: user, t: t}
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := user.Read(buffer)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.text = append(s.text, buffer[:n]...)
			s.mu.Unlock()
		}
	}()
	return j.Under("sh", "-c", `exec "$@" <&1`, "sh").WritingTo(terminal, terminal), s
}

// await returns all that has been shown, once that holds want.
func (s *screen) await(want string) (shown string) {
	s.t.Helper()
	rig.Eventually(s.t, fmt.Sprintf("%q on the terminal", want), func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if shown = strings.ReplaceAll(string(s.text), "\r\n", "\n"); !strings.Contains(shown, want) {
			return fmt.Errorf("it shows %q", shown)
		}
		return nil
	})
	return shown
}

func TestRunOnATerminal(t *testing.T) {
	t.Parallel()
	j, screen := onScreen(t, rig.NewJob(t, "--nproc-per-node", "2", "--max-restarts", "1").With("XDG_STATE_HOME="+t.TempDir()).Script(`
		size() { echo "$1 of $COORD_GENERATION-$RANK: $(stty size <&3) and $(stty size <&2)"; }
		exec 3>&1
		size first
		[ "$RANK" = 1 ] && { await asked; echo news; await resized; until stty size <&3 | grep -q 77; do sleep 0.1; done; size then; await answered; exit; }
		printf 'question %s? ' "$COORD_GENERATION"; read -r answer; echo "you said $answer"
		[ "$answer" = yes ] || { await echoed; printf '\033[31mred\033[0m alert\n' >&2; exit 3; }`))
	launcher := j.Start()
	screen.await("first of 1-0: 40 123 and 40 123\n")
	screen.await("first of 1-1: 40 123 and 40 123\n")
	screen.await("question 1? ")
	j.Write("asked", "")
	screen.await("\nnews\n")

	j.Must(pty.Setsize(screen.File, &pty.Winsize{Rows: 30, Cols: 77}))
	launcher.Signal(syscall.SIGWINCH)
	j.Write("resized", "")
	screen.await("then of 1-1: 30 77")

	fmt.Fprintln(screen, "no")
	screen.await("\nquestion 1? you said no\n")
	j.Write("echoed", "") // nothing else orders one stream against the other
	screen.await("\x1b[31mred\x1b[0m alert\n")
	screen.await(`last_line="red alert"`)

	screen.await("question 2? ")
	screen.await("first of 2-0: 30 77 and 30 77\n")
	terminal{j}.shows("logs --generation 1 --rank 0", "first of 1-0: 40 123 and 40 123\n", "you said no\n", "\nred alert\n")
	fmt.Fprintln(screen, "yes")
	j.Write("answered", "")
	launcher.Succeed()
}

func TestRunShowsPythonsPromptsBehindTee(t *testing.T) {
	t.Parallel()
	script := rig.File(t, "ask.py", `import os, sys
if os.environ["RANK"] == "1":
    name = input("terminal=%s, name? " % sys.stdout.isatty())
    breakpoint()
    pass
`)
	j, screen := onScreen(t, rig.NewJob(t, "--nproc-per-node", "2", "--tee", "3").Running(script))
	launcher := j.Start()
	screen.await("[default1]:terminal=False, name? ") // so that log files have no colours
	fmt.Fprintln(screen, "ada")
	screen.await("(Pdb) ")
	fmt.Fprintln(screen, "p name.upper()\nc")
	screen.await("'ADA'")
	launcher.Succeed()
}

// An editor's console, ssh with a command and `docker run -i` all give pipes and no terminal.
func TestRunShowsPromptsBetweenPipes(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--nproc-per-node", "2").Script(`[ "$RANK" = 1 ] || { printf 'name? '; read -r name; echo "hello $name"; }`)
	j, screen := onScreen(t, j.Under("sh", "-c", `head -n 1 | "$@" | cat`, "sh"))
	launcher := j.Start()
	screen.await("name? ")
	fmt.Fprintln(screen, "ada")
	screen.await("hello ada\n")
	launcher.Succeed()
}

func TestRunAloneSaysNothingOfBeingSuspended(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--failure-timeout", "1s", "--max-restarts", "1")
	launcher := j.Start()
	j.Workers(1)
	launcher.Signal(syscall.SIGSTOP)
	time.Sleep(5 * time.Second) // the fault itself, which outlasts every lease
	launcher.Signal(syscall.SIGCONT)
	j.Exit(1, 0, 3) // a restart needs the leases back
	j.Expect(2, "TORCHELASTIC_RESTART_COUNT", "1")
	j.Succeed(launcher)
	if said := launcher.Stderr(); regexp.MustCompile(`lease|leader|trying again|coordinator`).MatchString(said) {
		t.Errorf("the launcher said:\n%s", said)
	}
}
