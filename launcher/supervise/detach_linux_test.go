package supervise

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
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

// finished runs one worker in dir until it has succeeded, and then calls Finish.
func finished(t *testing.T, dir, script string) *Group {
	t.Helper()
	g := start(t, starter("cd '"+dir+"'; "+script, nil), 1)
	if exit := <-g.Exits(); exit.Status != 0 {
		t.Fatalf("exit = %+v", exit)
	}
	g.Finish()
	for exit := range g.Exits() {
		t.Errorf("after Finish came %+v", exit)
	}
	t.Cleanup(g.Kill)
	return g
}

func pidIn(t *testing.T, dir, name string) int {
	t.Helper()
	text, _ := os.ReadFile(filepath.Join(dir, name))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

const leaver = `sleep 300 & echo $! >plain; setsid sleep 301 & echo $! >setsid; nohup sleep 302 & echo $! >nohup`

func TestFinishKeepsOnlyWhatWasDetachedUntilKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	g := finished(t, dir, leaver)
	alive := func() (names []string) {
		for _, name := range []string{"plain", "setsid", "nohup"} {
			if syscall.Kill(pidIn(t, dir, name), 0) == nil {
				names = append(names, name)
			}
		}
		return names
	}
	if got := alive(); !slices.Equal(got, []string{"setsid", "nohup"}) {
		t.Errorf("after Finish there are %v", got)
	}
	g.Kill()
	if got := alive(); got != nil {
		t.Errorf("after Kill there are %v", got)
	}
}

func TestAReleasedProcessIsNamedAndMayPrint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const upload = `timeout 60 cat go && head -c 1000000 /dev/zero && echo more >&2 && touch uploaded`
	released := finished(t, dir, `mkfifo go; setsid sh -c '`+upload+`' & echo $! >pid`).Release()
	if want := []Process{{PID: pidIn(t, dir, "pid"), Command: "sh -c " + upload}}; !slices.Equal(released, want) {
		t.Fatalf("released %v, want %v", released, want)
	}
	if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the upload ended well", func() bool {
		_, err := os.Stat(filepath.Join(dir, "uploaded"))
		return err == nil
	})
}

func TestNothingIsReleasedIfNothingWasDetached(t *testing.T) {
	t.Parallel()
	if released := finished(t, t.TempDir(), "true").Release(); released != nil {
		t.Errorf("released %v", released)
	}
}

func TestStopReportsOnlyErrorsThatCameBeforeIt(t *testing.T) {
	t.Parallel()
	const (
		uncaught = `printf '[rank4]: Traceback (most recent call last):\n[rank4]:   File "t.py", line 3, in <module>\n[rank4]: ValueError: bad batch\n' >&2`
		logged   = `printf 'Traceback (most recent call last):\n  File "t.py", line 9, in load\nValueError: bad batch\n' >&2`
		recorded = `echo '{"message": "ValueError: bad batch"}' >$TORCHELASTIC_ERROR_FILE`
	)
	for name, test := range map[string]struct {
		script string
		blamed bool
	}{
		"raised, and slow to exit": {uncaught, true},
		"recorded":                 {recorded, true},
		"logged":                   {logged, false},
		"raised by the stop":       {"fail() { " + uncaught + "; " + recorded + "; exit 1; }; trap fail TERM", false},
	} {
		t.Run(name, func(t *testing.T) {
			ready := filepath.Join(t.TempDir(), "ready")
			g := start(t, starter("sleep 300 & "+test.script+"; touch '"+ready+"'; wait", nil), 1)
			eventually(t, "the worker is ready", func() bool {
				_, err := os.Stat(ready)
				return err == nil
			})
			g.Stop(syscall.SIGTERM, time.Minute)
			stopped := time.Now()
			exit, blamed := <-g.Exits()
			if blamed != test.blamed || blamed && (exit.Status != 1 || exit.Signal != "" || exit.Time.After(stopped) || !strings.HasSuffix(exit.Output, "bad batch")) {
				t.Errorf("exit = %+v", exit)
			}
			<-g.Exits()
		})
	}
}
