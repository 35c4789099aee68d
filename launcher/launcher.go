// Package launcher runs a node's workers. One supervisor, Supervise, serves
// `coordctl work` and `coordctl env -- COMMAND`; Run puts it between joining a
// job and leaving it, for `coordctl run`.
//
// It decides nothing about ranks, restarts or spares. The coordinator does, and
// the supervisor learns all of it from one stream to its node's agent. The
// subpackages read the command line and look after the processes.
package launcher

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/supervise"
	"github.com/rankcoord/rankcoord/launcher/watch"
)

// Workers is one generation's processes on this node. *supervise.Group describes the methods.
type Workers interface {
	Warm() bool
	Exits() <-chan api.Exit
	Signal(sig syscall.Signal)
	RunFor(d time.Duration)
	Stop(sig syscall.Signal, grace time.Duration)
	Kill()
	Finish()
	Release() []supervise.Process
	PIDs() []int
}

// Config is what a supervisor works with.
type Config struct {
	// Connect opens a stream to the agent. uid is that of the job, once it is known.
	Connect func(ctx context.Context, uid string) (*api.Stream, error)
	Start   func([]api.Assignment) (Workers, error)
	// Answerers answers the coordinators' questions, by topic.
	Answerers map[string]Answerer
	// Fit, if set, rewrites assignments for this process's view of the machine.
	Fit func([]api.Assignment) ([]api.Assignment, error)
	// Store and Standbys may be nil.
	Store    *Store
	Standbys *supervise.Standbys
	// Watcher, if set, is told how the workers stand, and its reports are sent to the leading coordinator.
	Watcher *watch.Watcher
	// Once ends the supervisor with its first generation.
	Once bool
	// NoWait makes an error of an agent that is not running, and of a job that has not been submitted.
	NoWait bool
	// Timeout, unless 0, bounds each wait for the job to form.
	Timeout time.Duration

	// Signals are passed on to the workers. StopSignals also end the supervisor.
	Signals     <-chan os.Signal
	StopSignals []syscall.Signal
	// Grace is how long workers that are being stopped have before they are killed.
	Grace time.Duration

	Logger *slog.Logger
	// Waiting, if set, is told what the supervisor waits for in place of the Logger, and "" when that is over.
	Waiting func(what string)

	// recent is nil without ShowWorkers.
	recent *supervise.Recent
}

// Supervise runs a submitted job's workers on this node, generation after
// generation. It returns once the job, or this supervisor's part in it, has ended
// and the workers are gone. An *Error in the result's chain has the status to exit with.
func Supervise(ctx context.Context, cfg Config) error {
	return newSupervisor(&cfg).run(ctx)
}

// classify reports whether a signal ends a supervisor. When there is no worker
// to pass them to, those that would end any program do.
func (cfg *Config) classify(received os.Signal, haveWorkers bool) (sig syscall.Signal, stops bool) {
	sig, _ = received.(syscall.Signal)
	return sig, slices.Contains(cfg.StopSignals, sig) || !haveWorkers && slices.Contains(supervise.StopSignals(), sig)
}

func (cfg *Config) fit(assignments []api.Assignment) ([]api.Assignment, error) {
	if cfg.Fit == nil {
		return assignments, nil
	}
	return cfg.Fit(assignments)
}
