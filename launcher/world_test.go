package launcher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/supervise"
)

// world plays a supervisor's agent, coordinator and workers, on a made-up clock.
type world struct {
	t       *testing.T
	cfg     Config
	launch  Launch
	signals chan os.Signal
	failed  chan error
	done    chan error

	mu   sync.Mutex
	log  strings.Builder
	acts []string
	// The agent's side.
	view          api.View
	update        api.Update
	report        api.Report
	conn          net.Conn
	frozen        bool
	down, refusal error
	// The workers' side.
	startErr   error
	generation int64
	exits      chan api.Exit
	pauseAt    time.Time
}

func scenario(t *testing.T, name string, play func(*world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := &world{t: t, signals: make(chan os.Signal), failed: make(chan error, 1), done: make(chan error, 1)}
			w.view = api.View{Node: "gpu1", Job: &api.Job{Name: "j", UID: "u", State: api.Waiting, Reason: "1 of 2 nodes", Arrived: "gpu1"}}
			w.cfg = Config{
				Connect: w.connect, Start: w.start, Signals: w.signals, StopSignals: []syscall.Signal{syscall.SIGTERM, syscall.SIGINT},
				Grace: 30 * time.Second, Logger: slog.New(slog.NewTextHandler(w, nil)),
			}
			w.launch = Launch{Cluster: w, Node: "gpu1", Address: "head:1", ReadTimeout: 5 * time.Second, CloseTimeout: 5 * time.Second}
			play(w)
		})
	})
}

const joinTimeout = 10 * time.Minute

// run starts a launcher, and work a supervisor under a daemon.
func (w *world) run() {
	w.cfg.Timeout = joinTimeout
	go func() { w.done <- Run(context.Background(), w.cfg, w.launch) }()
	synctest.Wait()
}

func (w *world) work() {
	go func() { w.done <- Supervise(context.Background(), w.cfg) }()
	synctest.Wait()
}

// running gives a supervisor that start has started two workers of generation 1.
func (w *world) running(start func()) {
	start()
	w.publish(1, 2)
	w.expect("start 1")
}

// change changes the world, tells the supervisor, and lets it react.
func (w *world) change(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.tell()
	synctest.Wait()
}

func (w *world) tell() {
	w.mu.Lock()
	update, conn := w.update, w.conn
	update.Ack, update.View = w.report.Clock, &w.view
	line, _ := json.Marshal(update)
	silent := w.frozen || conn == nil
	w.mu.Unlock()
	if !silent {
		_, _ = conn.Write(line)
	}
}

func (w *world) publish(generation int64, ranks int) {
	w.change(func() {
		w.view.Job.State, w.view.Job.Generation, w.view.Assignments, w.view.Ended = api.Running, generation, nil, false
		for rank := range ranks {
			w.view.Assignments = append(w.view.Assignments, api.Assignment{Job: "j", UID: "u", Generation: generation, Rank: rank})
		}
	})
}

func (w *world) conclude(state api.JobState, failure *api.Failure) {
	w.change(func() {
		w.view.Job.State, w.view.Job.Reason, w.view.Job.Failure = state, "why", failure
		w.view.Assignments, w.view.Ended = nil, !state.Over()
	})
}

func (w *world) outage(down bool) {
	w.change(func() { w.view.Outage = &api.Outage{Cause: "no answer", Down: down} })
}

func (w *world) killAgent() {
	w.change(func() { w.down, _, w.conn = syscall.ECONNREFUSED, w.conn.Close(), nil })
}

func (w *world) exit(rank, status int) {
	w.exits <- api.Exit{Generation: w.generation, Rank: rank, Status: status, Output: "own words"}
	synctest.Wait()
}

func (w *world) workersGone() {
	close(w.exits)
	synctest.Wait()
}

func (w *world) finish() {
	w.exit(0, 0)
	w.exit(1, 0)
	w.workersGone()
}

func (w *world) signal(sig syscall.Signal) {
	w.signals <- sig
	synctest.Wait()
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// expect checks what has been done to the workers and the cluster since the last check.
func (w *world) expect(acts ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.acts, acts) {
		w.t.Errorf("it did %q, want %q", w.acts, acts)
	}
	w.acts = nil
}

// expectReported checks the generation that the agent takes to be running, and the exits that it has.
func (w *world) expectReported(running int64, statuses ...int) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.report.Running != running || !slices.EqualFunc(w.report.Exits, statuses, func(e api.Exit, status int) bool { return e.Status == status }) {
		w.t.Errorf("it reported %+v, want generation %d and statuses %v", w.report, running, statuses)
	}
}

func (w *world) expectPaused(want bool) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if due(w.pauseAt) != want {
		w.t.Errorf("at %v the workers' pause is due at %v, want paused: %v", time.Now(), w.pauseAt, want)
	}
}

func (w *world) expectSaid(text string, times int) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if strings.Count(w.log.String(), text) != times {
		w.t.Errorf("want %q %d times in\n%s", text, times, w.log.String())
	}
}

func (w *world) expectAlive() {
	w.t.Helper()
	if len(w.done) > 0 {
		w.t.Fatalf("it has ended: %v", <-w.done)
	}
}

func (w *world) expectEnd(status int, texts ...string) {
	w.t.Helper()
	if len(w.done) == 0 {
		w.t.Fatal("it has not ended")
	}
	err, got := <-w.done, 0
	if end, ok := errors.AsType[*Error](err); ok {
		got = end.Status
	} else if err != nil {
		got = 1
	}
	if got != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(fmt.Sprint(err), text) }) {
		w.t.Errorf("it ended with %d (%v), want %d and %q", got, err, status, texts)
	}
}

func (w *world) act(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acts = append(w.acts, fmt.Sprintf(format, args...))
}

func (w *world) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *world) connect(context.Context, string) (*api.Stream, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.down != nil {
		return nil, w.down
	}
	ours, theirs := net.Pipe()
	w.conn = ours
	go func() {
		for decoder := json.NewDecoder(ours); ; {
			var report api.Report
			if decoder.Decode(&report) != nil {
				return
			}
			w.mu.Lock()
			w.report = report
			w.mu.Unlock()
			w.tell()
		}
	}()
	return api.NewStream(theirs), nil
}

func (w *world) Reach(context.Context) (Coordinator, error)     { return w, nil }
func (w *world) Register(api.Job, string) (<-chan error, error) { return w.failed, nil }
func (w *world) Leave(context.Context) error                    { w.act("leave"); return nil }
func (w *world) Linger(context.Context)                         { w.act("linger") }

func (w *world) Cluster(context.Context) (api.Cluster, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return api.Cluster{}, w.down
}

func (w *world) Jobs(ctx context.Context) ([]api.Job, error) {
	job, _ := w.Join(ctx, api.JobSpec{})
	return []api.Job{job}, nil
}

func (w *world) Join(context.Context, api.JobSpec) (api.Job, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return *w.view.Job, w.refusal
}

func (w *world) start(assignments []api.Assignment) (Workers, error) {
	w.act("start %d", assignments[0].Generation)
	w.generation, w.exits = assignments[0].Generation, make(chan api.Exit)
	return w, w.startErr
}

func (w *world) Exits() <-chan api.Exit                   { return w.exits }
func (w *world) Signal(sig syscall.Signal)                { w.act("signal %v", sig) }
func (w *world) Stop(sig syscall.Signal, _ time.Duration) { w.act("stop %v", sig) }
func (w *world) Kill()                                    { w.act("kill") }
func (w *world) Finish()                                  { w.act("finish") }
func (w *world) PIDs() []int                              { return nil }
func (w *world) Release() []supervise.Process             { w.act("release"); return nil }

func (*world) Warm() bool { return false }

func (w *world) RunFor(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pauseAt = time.Now().Add(d); d == supervise.Forever {
		w.pauseAt = time.Time{}
	}
}
