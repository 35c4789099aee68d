//go:build linux

package rig

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Puppet is a worker that leaves its environment in a file, and then waits
// to be told how to end. A test's own lines go before it, and may use await.
const Puppet = `
me=$COORD_GENERATION-$RANK
PID=$$ env -0 > "$DIR/.$me" && mv "$DIR/.$me" "$DIR/worker-$me"
until [ -e "$DIR/succeed" ]; do
	if [ -e "$DIR/exit-$me" ]; then
		echo "last words of $me" >&2
		exit "$(cat "$DIR/exit-$me")"
	fi
	sleep 0.1
done
`

// Job is the launchers of one `coordctl run` job, and a folder that they share with their test.
// Script, Running, With, Under, WritingTo and Again return copies, so that its launchers can differ.
type Job struct {
	Checks
	// Dir is the shared folder, which the workers have in DIR.
	Dir string
	Env []string
	// Launcher is the command line up to the flags: `coordctl run`, unless a test changes it.
	Launcher []string
	Flags    []string
	// Command is what the workers run: Puppet, unless a test changes it.
	Command []string

	stdout, stderr io.Writer
}

// NewJob returns a job whose launchers all get flags. None has been started.
func NewJob(t *testing.T, flags ...string) *Job {
	j := &Job{Checks: Checks{t}, Dir: t.TempDir(), Launcher: []string{Binary("coordctl"), "run"}, Flags: flags}
	// The long timeout keeps a busy machine's launchers from being taken for lost.
	j.Env = append(Env(t), "DIR="+j.Dir, "TMPDIR="+t.TempDir(), "COORD_FAILURE_TIMEOUT=60s")
	return j.Script(Puppet)
}

// NewHostedJob is NewJob with a size, and an endpoint on loopback.
func NewHostedJob(t *testing.T, nodes string, flags ...string) *Job {
	return NewJob(t, append([]string{"--nnodes", nodes, "--rdzv-endpoint", Addr(t)}, flags...)...)
}

// NewStandingJob is NewJob with a size, and a coordd that has a secret.
func NewStandingJob(t *testing.T, nodes string, flags ...string) (*Job, *Cluster) {
	cluster := NewCluster(t)
	coordd := cluster.Coordinator("--failure-timeout", "60s")
	j := NewJob(t, append([]string{"--nnodes", nodes, "--coordinator", coordd.Addr, "--rdzv-id", "llama"}, flags...)...)
	return j.With("COORD_SECRET=" + cluster.Secret), cluster
}

// Script returns the same job with workers that run shell text, in which `await NAME` waits for a file of the test's.
func (j *Job) Script(text string) *Job {
	return j.Running("sh", "-c", `await() { until [ -e "$DIR/$1" ]; do sleep 0.1; done; }`+"\n"+text)
}

// Running returns the same job with workers that run another command.
func (j *Job) Running(command ...string) *Job {
	other := *j
	other.Command = command
	return &other
}

// Under returns the same job with launchers that are started by a prefix, such as a netlab host's Command().
func (j *Job) Under(prefix ...string) *Job {
	other := *j
	other.Launcher = slices.Concat(prefix, j.Launcher)
	return &other
}

// WritingTo returns the same job with launchers that have these streams, as in Program.
func (j *Job) WritingTo(stdout, stderr io.Writer) *Job {
	other := *j
	other.stdout, other.stderr = stdout, stderr
	return &other
}

// With returns the same job, with more variables for the launchers that it starts.
func (j *Job) With(variables ...string) *Job {
	more := *j
	more.Env = slices.Concat(j.Env, variables)
	return &more
}

// Again returns the same job with a new folder, for running its line a second time.
func (j *Job) Again() *Job {
	dir := j.T.TempDir()
	next := j.With("DIR=" + dir)
	next.Dir = dir
	return next
}

// Start starts a launcher with no more than the given flags and the job's. It
// runs on the CPU, whatever this machine has, unless it is told to simulate.
func (j *Job) Start(flags ...string) *Process {
	j.T.Helper()
	argv := slices.Concat(j.Launcher, j.Flags, flags, j.Command)
	env := j.Env
	if !slices.ContainsFunc(slices.Concat(argv, env), func(s string) bool { return s == "--simulate" || strings.HasPrefix(s, "COORD_SIMULATE=") }) {
		env = append(slices.Clone(env), "COORD_DEVICE=cpu")
	}
	return Program{Argv: argv, Env: env, Stdout: j.stdout, Stderr: j.stderr}.Start(j.T)
}

// Launch starts a launcher with a name, which its workers have in NODE.
func (j *Job) Launch(name string, flags ...string) *Process {
	j.T.Helper()
	return j.With("NODE=" + name).Start(append([]string{"--name", name}, flags...)...)
}

// Host is Launch, and returns once the launcher has the endpoint and waits there for others.
func (j *Job) Host(name string, flags ...string) *Process {
	j.T.Helper()
	launcher := j.Launch(name, flags...)
	launcher.Await("ready: " + name)
	return launcher
}

// Spare is Launch, and returns once the launcher stands by. The job must be running.
func (j *Job) Spare(name string) *Process {
	j.T.Helper()
	launcher := j.Launch(name)
	launcher.Await("as a spare")
	return launcher
}

// Write puts a file in the shared folder, whole.
func (j *Job) Write(name, text string) {
	j.T.Helper()
	partial := filepath.Join(j.Dir, ".partial")
	j.Must(os.WriteFile(partial, []byte(text), 0o600))
	j.Must(os.Rename(partial, filepath.Join(j.Dir, name)))
}

// Read returns a file of the shared folder, once it is there.
func (j *Job) Read(name string) string {
	j.T.Helper()
	var data []byte
	Eventually(j.T, "a worker's file", func() (err error) {
		data, err = os.ReadFile(filepath.Join(j.Dir, name))
		return err
	})
	return string(data)
}

// Exit makes one worker exit with a status.
func (j *Job) Exit(generation, rank, status int) {
	j.T.Helper()
	j.Write(fmt.Sprintf("exit-%d-%d", generation, rank), strconv.Itoa(status))
}

// Succeed makes every worker exit with 0, and expects the same of the launchers.
func (j *Job) Succeed(launchers ...*Process) {
	j.T.Helper()
	j.Write("succeed", "")
	for _, launcher := range launchers {
		launcher.Succeed()
	}
}

// Workers returns a generation's workers by rank, once all of them have started. Each has its process id in PID.
func (j *Job) Workers(generation int) (workers []Environ) {
	j.T.Helper()
	for size := 1; len(workers) < size; {
		workers = append(workers, ParseEnviron(j.Read(fmt.Sprintf("worker-%d-%d", generation, len(workers)))))
		size, _ = strconv.Atoi(workers[0]["WORLD_SIZE"])
	}
	return workers
}

// Expect checks one variable of a generation's workers. want has its values by rank, or one for all.
func (j *Job) Expect(generation int, variable string, want ...string) {
	j.T.Helper()
	var got []string
	for _, w := range j.Workers(generation) {
		got = append(got, w[variable])
	}
	if len(want) == 1 {
		want = slices.Repeat(want, len(got))
	}
	if !slices.Equal(got, want) {
		j.T.Errorf("generation %d has %s %q, want %q", generation, variable, got, want)
	}
}

// ExpectNoGeneration checks that none of a generation's workers has started.
func (j *Job) ExpectNoGeneration(generation int) {
	j.T.Helper()
	if started, _ := filepath.Glob(filepath.Join(j.Dir, fmt.Sprintf("worker-%d-*", generation))); len(started) > 0 {
		j.T.Errorf("generation %d has started: %q", generation, started)
	}
}

// ExpectEnd waits for a launcher, and checks its status and the error that it ended with.
func ExpectEnd(t *testing.T, launcher *Process, status int, texts ...string) {
	t.Helper()
	if got := launcher.Wait(); got != status {
		t.Errorf("a launcher exited with %d, want %d", got, status)
	}
	message := LastError(launcher)
	for _, text := range texts {
		if !strings.Contains(message, text) {
			t.Errorf("a launcher's error lacks %q: %s", text, message)
		}
	}
}

// LastError is the error that a launcher ended with, without the log and the workers' output before it.
func LastError(launcher *Process) string {
	_, message, _ := strings.Cut("\n"+launcher.Stderr(), "\ncoordctl: ")
	return message
}
