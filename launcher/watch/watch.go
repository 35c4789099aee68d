// Package watch follows a node's workers from inside and outside: through the
// thread that hook/watch.py runs in each, and through /proc.
//
// It tells the leading coordinator how the ranks are getting on, and leaves the
// verdict to it. All that it decides itself is that a worker which is being
// stopped cannot use its grace (stopping.go).
//
// A worker's rank in torch.distributed is taken to be the RANK that it was given.
package watch

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/launcher/hook"
)

// A connection has greetingTime, and mostGreeting bytes, to say whose it is.
const greetingTime, mostGreeting = time.Minute, 128

// Watcher watches a supervisor's workers, one generation after another.
// A nil Watcher does nothing.
type Watcher struct {
	hangTimeout api.HangTimeout
	logger      *slog.Logger
	listener    net.Listener
	// Any local user can connect to the socket, so a worker greets with a token from its environment.
	token   string
	reports chan model.Progress
	warning sync.Once

	mu      sync.Mutex
	current *generation
	// longest is the longest pause that any generation has had here.
	longest time.Duration
}

// Processes is a generation's workers. *supervise.Group describes the methods.
type Processes interface {
	PIDs() []int
	KillWorker(localRank int)
}

// New returns a watcher, which the caller closes. Where workers have no hook the error is errors.ErrUnsupported.
func New(hangTimeout api.HangTimeout, logger *slog.Logger) (*Watcher, error) {
	listener, err := listen("rankcoord-" + rand.Text())
	if err != nil {
		return nil, err
	}
	w := &Watcher{hangTimeout: hangTimeout, logger: logger, listener: listener, token: rand.Text(), reports: make(chan model.Progress, 1)}
	go w.accept()
	return w, nil
}

// Close stops watching.
func (w *Watcher) Close() {
	_ = w.listener.Close()
	w.replace(nil)
}

// Variable is what a worker needs in its environment. It is the same in every generation, as a standby needs.
func (w *Watcher) Variable(localRank int) string {
	address := strings.TrimPrefix(w.listener.Addr().String(), "@")
	return fmt.Sprintf("%s=%s %d %s %d", hook.WatchVariable, address, dumpSignal, w.token, localRank)
}

// Begin must precede the start of a generation's workers, which are then given to started.
func (w *Watcher) Begin(assignments []api.Assignment) (started func(Processes)) {
	g := newGeneration(w, assignments)
	w.replace(g)
	return func(processes Processes) { go g.run(processes) }
}

func (w *Watcher) replace(next *generation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current != nil {
		w.current.end()
	}
	w.current = next
}

// generation returns the latest, or nil.
func (w *Watcher) generation() *generation {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current
}

// Reports delivers what the leader should be told. One that is not taken is replaced by the next.
func (w *Watcher) Reports() <-chan model.Progress {
	if w == nil {
		return nil
	}
	return w.reports
}

// FirstCollective delivers the time by which every worker of the latest generation had issued one.
func (w *Watcher) FirstCollective() <-chan time.Time {
	if g := w.generation(); g != nil {
		return g.firstCollective
	}
	return nil
}

// State is what the supervisor knows of the latest generation.
type State struct {
	// Unended lists the ranks that have not exited.
	Unended []int
	// Paused is set while the supervisor itself holds the workers still.
	Paused bool
	// Stopping is set once the workers have been told to end, and Gone once they have.
	Stopping, Gone bool
	// Faulted is set if a fault is why, and Hung if that was a hang.
	Faulted, Hung bool
}

// Follow tells the watcher how things stand. It never waits.
func (w *Watcher) Follow(state State) {
	if g := w.generation(); g != nil {
		g.state.Store(&state)
	}
}

// learn takes in the length of a pause, and returns the longest.
func (w *Watcher) learn(pause time.Duration) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.longest = max(w.longest, pause)
	return w.longest
}

func (w *Watcher) accept() {
	for {
		conn, err := w.listener.Accept()
		if err != nil {
			return
		}
		go w.greet(conn)
	}
}

// greet finds out which worker an interpreter belongs to, and follows it.
func (w *Watcher) greet(conn net.Conn) {
	defer conn.Close()
	g := w.generation()
	if g == nil {
		return
	}
	defer context.AfterFunc(g.ctx, func() { _ = conn.Close() })()
	_ = conn.SetReadDeadline(time.Now().Add(greetingTime))
	p := newPython(conn)
	var token string
	var localRank uint
	_, err := fmt.Fscanf(io.LimitReader(conn, mostGreeting), "%s %d %d %d\n", &token, &localRank, &p.thread, &p.main)
	if err != nil || subtle.ConstantTimeCompare([]byte(token), []byte(w.token)) != 1 || localRank >= uint(len(g.workers)) {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	go p.receive()
	worker := g.workers[localRank]
	worker.follow(g.ctx, p, func(s *sample, stage model.Stage) {
		if stage == model.Communicating {
			g.noteCollective(worker)
		}
		if s.err != "" {
			w.warning.Do(func() {
				w.logger.Warn("hangs may go unexplained, since PyTorch's counters cannot be read", "rank", worker.rank, "cause", s.err)
			})
		}
	})
}
