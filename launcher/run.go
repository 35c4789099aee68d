package launcher

import (
	"context"
	"fmt"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// Launch is what makes a launcher of a supervisor: a job to join, and the way to its coordinator.
type Launch struct {
	Job     api.JobSpec
	Cluster Cluster
	// Node is this node's name as it was given.
	Node string
	// Command and Anonymous decide whether the launcher belongs with the job's others.
	Command   api.Command
	Anonymous bool

	// Address names the coordinator in messages.
	Address string
	// Standing is whether the coordinator outlives launchers, and so may come back.
	Standing bool
	// Expected lists the nodes that should arrive, where that is known.
	Expected []string
	// ReadTimeout is how long a hosted coordinator may be out of reach before it counts as lost.
	ReadTimeout time.Duration
	// Shared, if set, reports whether other launchers can take the host's place.
	Shared func() bool
	// CloseTimeout bounds leaving.
	CloseTimeout time.Duration
}

// Cluster is a launcher's own agent, and its coordinator if it hosts one.
type Cluster interface {
	// Reach returns a client for the coordinator, which need not be up yet. It
	// is called before each attempt, and may make this launcher the host.
	Reach(ctx context.Context) (Coordinator, error)
	// Register starts the agent that Config.Connect reaches. The channel delivers
	// an error if that agent, or a coordinator that is hosted here, cannot go on.
	Register(job api.Job, storeID string) (<-chan error, error)
	// Leave tells the coordinator that this node has gone for good.
	Leave(ctx context.Context) error
	// Linger returns once no other launcher needs this one as its host.
	Linger(ctx context.Context)
}

// Run joins a job, supervises this node's workers as Supervise does, and leaves.
func Run(ctx context.Context, cfg Config, launch Launch) error {
	s := newSupervisor(&cfg)
	s.launch, s.wait.until = &launch, time.Now().Add(cfg.Timeout)
	var storeID string
	err := cfg.untilSignal(ctx, func(ctx context.Context) (err error) {
		s.job, storeID, err = launch.join(ctx, &cfg)
		return err
	})
	if err != nil {
		return err
	}
	if s.host.failed, err = launch.Cluster.Register(s.job, storeID); err != nil {
		return fmt.Errorf("start this node's agent: %w", err)
	}
	s.uid = s.job.UID
	result := s.run(ctx)

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), launch.CloseTimeout)
	defer cancel()
	if s.host.away || s.host.lost != nil {
		cancel() // there is nobody to wait for
	}
	if err := launch.Cluster.Leave(leaving); err != nil {
		cfg.Logger.Debug("left without the coordinator's knowledge", "cause", err)
	}
	if goesOn := s.unfit || s.aloneAndUnfit() || s.refusal() != nil; (s.job.State.Over() || goesOn) && s.stoppedBy == 0 {
		// A signal now only cuts the wait short: the result stands.
		_ = cfg.untilSignal(ctx, func(ctx context.Context) error {
			launch.Cluster.Linger(ctx)
			return nil
		})
	}
	return result
}

// untilSignal runs work, and cancels it if a signal that stops the launcher comes first.
func (cfg *Config) untilSignal(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case received := <-cfg.Signals:
			if sig, stops := cfg.classify(received, false); stops {
				cancel()
				<-done
				return stoppedBy(sig)
			}
		}
	}
}
