//go:build linux

package rig

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a program that a test has started. It is killed when the test
// ends, and its output is shown if the test has failed.
type Process struct {
	t              testing.TB
	program        Program
	stdout, stderr output
	cmd            *exec.Cmd
	done           chan struct{}
}

// Env returns an environment with a home of its own and nothing of rankcoord's, torchrun's or Slurm's.
func Env(t testing.TB) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"COORD_", "PET_", "SLURM_", "XDG_", "OMP_"}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return append(env, "HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
}

// Program says how to start a process.
type Program struct {
	Argv, Env []string
	Dir       string
	Stdin     io.Reader
	// Stdout and Stderr, where set, take the place of the Process's own record.
	// A file, such as a pipe or a terminal, is handed over as it is.
	Stdout, Stderr io.Writer
}

// Start starts a program in an environment.
func Start(t testing.TB, env []string, argv ...string) *Process {
	t.Helper()
	return Program{Argv: argv, Env: env}.Start(t)
}

// Start starts the program.
func (program Program) Start(t testing.TB) *Process {
	t.Helper()
	p := &Process{t: t, program: program}
	t.Cleanup(func() {
		p.Kill()
		if strings.Contains(p.Stderr(), "WARNING: DATA RACE") {
			t.Errorf("%s has a data race", program.Argv[0])
		}
		if t.Failed() {
			t.Logf("%s\n%s%s", strings.Join(program.Argv, " "), tail(p.Stdout()), tail(p.Stderr()))
		}
	})
	p.Restart()
	return p
}

// Output runs the program to its end, however long that takes, and returns its
// standard output. Its error includes both streams.
func (program Program) Output(t testing.TB) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program.Argv[0], program.Argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = program.Env, program.Dir, program.Stdin, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(program.Argv, " "), err, tail(stdout.String()), tail(stderr.String()))
	}
	return stdout.String(), nil
}

// Tool runs a command in a folder, and returns its standard output. It has the
// user's own environment, with Go's caches, and as long as a cold build takes.
func Tool(t testing.TB, dir string, argv ...string) string {
	t.Helper()
	output, err := Program{Argv: argv, Dir: dir}.Output(t)
	Must(t, err)
	return output
}

// Restart kills the program if it is running, and starts it again. Its output is added to the earlier.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	cmd := exec.Command(p.program.Argv[0], p.program.Argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.WaitDelay = p.program.Env, p.program.Dir, p.program.Stdin, time.Second
	cmd.Stdout, cmd.Stderr = cmp.Or[io.Writer](p.program.Stdout, &p.stdout), cmp.Or[io.Writer](p.program.Stderr, &p.stderr)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, done := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // the death signal follows the thread that started the child
		defer close(done)
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // Wait gives the status
		}
	}()
	Must(p.t, <-started)
	p.cmd, p.done = cmd, done
}

// PID returns the program's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the program has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9, and returns once the program is gone.
func (p *Process) Kill() {
	if p.cmd != nil {
		p.Signal(syscall.SIGKILL)
		<-p.done
	}
}

// Done is closed once the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the program's exit status, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(2 * Patience):
		p.t.Fatalf("%s has not ended", strings.Join(p.program.Argv, " "))
	}
	return p.cmd.ProcessState.ExitCode()
}

// Succeed waits for the program, fails the test unless it exits with 0, and returns its standard output.
func (p *Process) Succeed() string {
	p.t.Helper()
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("%s exited with %d: %s", strings.Join(p.program.Argv, " "), status, tail(p.Stderr()))
	}
	return p.Stdout()
}

// Stdout returns what the program has written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the program has written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Await returns once the program has written text to either stream.
func (p *Process) Await(text string) {
	p.t.Helper()
	Eventually(p.t, fmt.Sprintf("%q from %s", text, p.program.Argv[0]), func() error {
		if output := p.Stdout() + p.Stderr(); !strings.Contains(output, text) {
			return fmt.Errorf("it has written %q", tail(output))
		}
		return nil
	})
}

// Lives reports whether there is a process with an id. It is false for a
// zombie too, which only waits for an init that a container may lack.
func Lives(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func tail(text string) string { return text[max(len(text)-6000, 0):] }

type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
