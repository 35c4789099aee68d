// Package launcher is the life of one `coordctl run`: it joins a job, keeps this
// node's workers in step with the job's plan, and ends as the job does.
//
// It decides nothing about ranks, restarts or spares. The coordinator does, and
// a launcher follows its agent for what to run and the job's status for what to
// say. The subpackages read the command line and look after the processes.
package launcher

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Cluster is the way to the job's coordinator.
type Cluster interface {
	// Reach returns a client for the coordinator, which need not be up yet. It
	// is called before each attempt, and may make this launcher the host.
	Reach(ctx context.Context) (Coordinator, error)
	// Register makes this node a member of the job.
	Register(ctx context.Context, job api.Job, storeID string) (Member, error)
	// Linger returns once no other launcher needs this one as its host.
	Linger(ctx context.Context)
}

// Coordinator is the part of api.Client that a launcher uses.
type Coordinator interface {
	Cluster(ctx context.Context) (api.Cluster, error)
	Jobs(ctx context.Context) ([]api.Job, error)
	Join(ctx context.Context, spec api.JobSpec) (api.Job, error)
	AwaitJob(ctx context.Context, ref api.JobRef, afterRevision int64, wait time.Duration) (api.Job, error)
}

// Member is this node's agent.
type Member interface {
	Name() string
	// Take returns what should be running here, and a channel that is closed
	// when that may have changed. Workers count as running until Stopped.
	Take() ([]api.Assignment, <-chan struct{})
	Stopped()
	Exit(ctx context.Context, exit api.Exit) error
	Err() <-chan error
	Leave(ctx context.Context) error
}

// Workers is one generation's processes on this node.
type Workers interface {
	// Exits tells of each that ends unasked, and is closed once Stop or Kill has run its course.
	Exits() <-chan api.Exit
	Signal(sig syscall.Signal)
	Stop(sig syscall.Signal, grace time.Duration)
	Kill()
}

// Config is what Run works with.
type Config struct {
	Job     api.JobSpec
	Cluster Cluster
	// Address names the coordinator in messages.
	Address string
	// Standing is whether the coordinator outlives launchers, and so may come back.
	Standing bool
	// Expected lists the nodes that should arrive, where that is known.
	Expected []string
	Start    func([]api.Assignment) (Workers, error)

	// Signals are passed on to the workers. StopSignals also end the launcher.
	Signals     <-chan os.Signal
	StopSignals []syscall.Signal
	// Grace is how long signalled workers have before they are killed.
	Grace time.Duration
	// JoinTimeout bounds each wait for the job to form.
	JoinTimeout time.Duration
	// ReadTimeout is how long the coordinator may fail to answer before it counts as lost.
	ReadTimeout time.Duration
	// CloseTimeout bounds leaving.
	CloseTimeout time.Duration

	Logger *slog.Logger
}

// Run returns once the job, or this launcher's part in it, has ended and the
// workers are gone. An *Error in the result's chain has the status to exit with.
func Run(ctx context.Context, cfg Config) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	deadline := time.Now().Add(cfg.JoinTimeout)
	var joined contact
	if err := cfg.untilSignal(ctx, func(ctx context.Context) (err error) {
		joined, err = cfg.join(ctx, deadline)
		return err
	}); err != nil {
		return err
	}

	r := newRun(&cfg, joined, deadline)
	err := r.follow(ctx)
	if (r.job.State.Over() || r.unfit) && !r.signalled {
		// A signal now only cuts the wait short: the result stands.
		_ = cfg.untilSignal(ctx, func(ctx context.Context) error {
			cfg.Cluster.Linger(ctx)
			return nil
		})
	}
	return err
}

// untilSignal runs work, and cancels it if one of the StopSignals comes first.
func (cfg *Config) untilSignal(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = work(ctx)
	}()
	for {
		select {
		case <-done:
			return err
		case received := <-cfg.Signals:
			if sig, stops := cfg.classify(received); stops {
				cancel()
				<-done
				return stoppedBy(sig)
			}
		}
	}
}

func (cfg *Config) classify(received os.Signal) (sig syscall.Signal, stops bool) {
	sig, _ = received.(syscall.Signal)
	return sig, slices.Contains(cfg.StopSignals, sig)
}
