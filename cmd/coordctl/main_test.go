//go:build unix

package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// deadline is for conditions that hold within moments on an idle machine.
const deadline = time.Minute

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"coordctl": main}) }

func TestScripts(t *testing.T) { runScripts(t, "testdata") }

// runScripts runs each scenario in a folder, with more variables if any are given.
func runScripts(t *testing.T, dir string, variables ...string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, variables...)
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			// A scenario that forgets to start them must not reach the default ports.
			env.Setenv("COORD_COORDINATOR", "127.0.0.1:0")
			env.Setenv("COORD_AGENT", filepath.Join(env.WorkDir, "no.sock"))
			env.Values[clusterKey{}] = new(cluster)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "until": until, "coordinator": coordinatorCommand, "agent": agentCommand,
		},
	})
}

// exits STATUS COMMAND... requires that exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// until PATTERN COMMAND... repeats a command until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	eventually(ts, "the output to match "+args[0], func() bool {
		return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	})
}

func eventually(ts *testscript.TestScript, what string, holds func() bool) {
	poll := time.NewTicker(25 * time.Millisecond)
	defer poll.Stop()
	for end := time.Now().Add(deadline); !holds(); <-poll.C {
		if time.Now().After(end) {
			ts.Fatalf("gave up waiting for %s", what)
		}
	}
}
