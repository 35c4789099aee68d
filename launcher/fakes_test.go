package launcher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// world plays everything around one launcher, in a synctest bubble: its
// coordinator, its agent and its workers. It notes what the launcher does.
type world struct {
	t       *testing.T
	cfg     Config
	signals chan os.Signal
	agent   chan error
	done    chan error

	mu       sync.Mutex
	changed  chan struct{}
	job      api.Job
	storeID  string
	down     error // the coordinator's answer to everything
	refusal  error // its answer about the job
	wanted   []api.Assignment
	workers  *fakeWorkers
	startErr error
	deeds    []string
	log      bytes.Buffer
}

// scenario runs play as a subtest.
func scenario(t *testing.T, name string, play func(*world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{
				t: t, signals: make(chan os.Signal), agent: make(chan error), done: make(chan error, 1),
				changed: make(chan struct{}), storeID: "first",
				job: api.Job{Name: "llama", UID: "u", State: api.Waiting, Reason: "1 of 2 nodes", Arrived: "gpu1"},
			}
			w.cfg = Config{
				Cluster: fakeCluster{w}, Address: "head:1", Start: w.start,
				Signals: w.signals, StopSignals: []syscall.Signal{syscall.SIGTERM, syscall.SIGINT},
				Grace: time.Minute, JoinTimeout: 10 * time.Minute, ReadTimeout: 5 * time.Second, CloseTimeout: time.Second,
				Logger: slog.New(slog.NewTextHandler(w, nil)),
			}
			play(w)
		})
	})
}

func (w *world) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *world) note(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deeds = append(w.deeds, fmt.Sprintf(format, args...))
}

func (w *world) launch() {
	go func() { w.done <- Run(w.t.Context(), w.cfg) }()
	synctest.Wait()
}

// launchRunning goes as far as two workers of generation 1.
func (w *world) launchRunning() {
	w.t.Helper()
	w.launch()
	w.publish(1, 2)
	w.expect("start 1")
}

// change alters the world, and waits for the launcher to react.
func (w *world) change(edit func()) {
	w.mu.Lock()
	edit()
	w.job.Revision++
	close(w.changed)
	w.changed = make(chan struct{})
	w.mu.Unlock()
	synctest.Wait()
}

// publish makes a generation current, with the given number of ranks on this node.
func (w *world) publish(generation int64, ranks int) {
	w.change(func() {
		w.job.State, w.job.Generation, w.wanted = api.Running, generation, nil
		for rank := range ranks {
			w.wanted = append(w.wanted, api.Assignment{Generation: generation, Rank: rank})
		}
	})
}

func (w *world) conclude(state api.JobState, failure *api.Failure) {
	w.change(func() { w.job.State, w.job.Reason, w.job.Failure, w.wanted = state, "why", failure, nil })
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) signal(sig syscall.Signal) {
	w.signals <- sig
	synctest.Wait()
}

func (w *world) exit(rank, status int) {
	w.workers.exits <- api.Exit{Generation: w.workers.generation, Rank: rank, Status: status, Output: "own words"}
	synctest.Wait()
}

func (w *world) workersGone() {
	close(w.workers.exits)
	synctest.Wait()
}

// expect checks what the launcher has done since the last call, in any order.
func (w *world) expect(deeds ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(slices.Sorted(slices.Values(w.deeds)), slices.Sorted(slices.Values(deeds))) {
		w.t.Errorf("the launcher did %q, want %q", w.deeds, deeds)
	}
	w.deeds = nil
}

func (w *world) expectSaid(text string, times int) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if got := strings.Count(w.log.String(), text); got != times {
		w.t.Errorf("%q was said %d times, want %d:\n%s", text, got, times, &w.log)
	}
}

func (w *world) expectAlive() {
	w.t.Helper()
	if len(w.done) > 0 {
		w.t.Fatalf("the launcher has ended: %v", <-w.done)
	}
}

func (w *world) expectEnd(status int, texts ...string) {
	w.t.Helper()
	if len(w.done) == 0 {
		w.t.Fatal("the launcher is still running")
	}
	err, got := <-w.done, 0
	if e, ok := errors.AsType[*Error](err); ok {
		got = e.Status
	} else if err != nil {
		got = 1
	}
	if got != status {
		w.t.Errorf("status %d (%v), want %d", got, err, status)
	}
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(err), text) {
			w.t.Errorf("%q is not in: %v", text, err)
		}
	}
}

type fakeCluster struct{ *world }

func (c fakeCluster) Reach(context.Context) (Coordinator, error) { return c, nil }
func (c fakeCluster) Linger(context.Context)                     { c.note("linger") }

func (c fakeCluster) Register(context.Context, api.Job, string) (Member, error) {
	return fakeMember(c), nil
}

func (c fakeCluster) Cluster(context.Context) (api.Cluster, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return api.Cluster{StoreID: c.storeID}, c.down
}

func (c fakeCluster) current() (api.Job, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.job, c.changed, errors.Join(c.down, c.refusal)
}

func (c fakeCluster) Jobs(context.Context) ([]api.Job, error) {
	job, _, _ := c.current()
	return []api.Job{job}, nil
}

func (c fakeCluster) Join(context.Context, api.JobSpec) (api.Job, error) {
	job, _, err := c.current()
	return job, err
}

func (c fakeCluster) AwaitJob(ctx context.Context, _ api.JobRef, after int64, wait time.Duration) (api.Job, error) {
	job, changed, err := c.current()
	if err != nil || job.Revision > after {
		return job, err
	}
	select {
	case <-changed:
	case <-time.After(wait):
	case <-ctx.Done():
	}
	job, _, err = c.current()
	return job, err
}

type fakeMember struct{ *world }

func (m fakeMember) Name() string      { return "gpu1" }
func (m fakeMember) Stopped()          { m.note("stopped") }
func (m fakeMember) Err() <-chan error { return m.agent }

func (m fakeMember) Leave(context.Context) error {
	m.note("leave")
	return nil
}

func (m fakeMember) Take() ([]api.Assignment, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.wanted, m.changed
}

func (m fakeMember) Exit(_ context.Context, exit api.Exit) error {
	m.note("report rank %d status %d", exit.Rank, exit.Status)
	return nil
}

type fakeWorkers struct {
	world      *world
	generation int64
	exits      chan api.Exit
}

func (w *world) start(assignments []api.Assignment) (Workers, error) {
	w.note("start %d", assignments[0].Generation)
	w.workers = &fakeWorkers{world: w, generation: assignments[0].Generation, exits: make(chan api.Exit)}
	return w.workers, w.startErr
}

func (f *fakeWorkers) Exits() <-chan api.Exit                   { return f.exits }
func (f *fakeWorkers) Signal(sig syscall.Signal)                { f.world.note("signal %v", sig) }
func (f *fakeWorkers) Stop(sig syscall.Signal, _ time.Duration) { f.world.note("stop %v", sig) }
func (f *fakeWorkers) Kill()                                    { f.world.note("kill") }
