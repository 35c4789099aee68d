package launcher

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// flushLimit is how long past their grace a signalled launcher waits for its
// workers' output to be read.
const flushLimit = 5 * time.Second

// run is the state of a launcher that has joined its job. One goroutine owns
// it: each event changes a field or two, and settle acts on the whole.
type run struct {
	*Config
	contact
	member Member
	// current is the generation that the agent counts as running here, if any,
	// and previous the last one that it did.
	current, previous *generation

	// lost says why the coordinator cannot be reached, and fatal why the agent has given up.
	lost, fatal error

	// ending is set once the result is known, and only the workers are waited for.
	ending    bool
	result    error
	signalled bool
	// unfit is set if this node could not start its workers, and the job goes on without it.
	unfit bool

	// joinBy is when the present wait for the job to form runs out, or zero if there is none.
	joinBy time.Time
	// announced is the last message about a wait; the next is due at announce.
	announced string
	announce  <-chan time.Time
	giveUp    <-chan time.Time
}

type registration struct {
	member Member
	err    error
}

func newRun(cfg *Config, joined contact, joinBy time.Time) *run {
	return &run{Config: cfg, contact: joined, joinBy: joinBy}
}

// follow returns the launcher's result once its workers are gone and it has left.
func (r *run) follow(ctx context.Context) error {
	// The watch and the reports go on while an ended ctx stops the workers.
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	updates := make(chan news)
	go r.watch(background, r.contact, updates)

	// Registering can hang on a host that has gone, which only the watch would notice.
	registering, abandon := context.WithCancel(background)
	defer abandon()
	registered := make(chan registration, 1)
	go func(job api.Job) {
		member, err := r.Cluster.Register(registering, job, r.storeID)
		registered <- registration{member, err}
	}(r.job)

	var agentErr <-chan error
	for cancelled := ctx.Done(); ; {
		changed := r.settle()
		if r.ending && !r.current.alive() {
			break
		}
		select {
		case reg := <-registered:
			registered = nil
			if reg.err != nil {
				r.end(fmt.Errorf("register with the coordinator at %s: %w", r.Address, reg.err))
			} else {
				r.member, agentErr = reg.member, reg.member.Err()
			}
		case <-changed:
		case n := <-updates:
			r.learn(n)
		case err := <-agentErr:
			agentErr = nil
			r.warnLost(err)
			r.fatal = err
		case exit, open := <-r.current.exits():
			r.workerEnded(background, exit, open)
		case received := <-r.Signals:
			r.pass(received)
		case <-cancelled:
			cancelled = nil
			r.end(ctx.Err())
		case <-at(r.joinBy):
			r.timeOut()
		case <-r.announce:
			r.sayWait()
		case <-r.giveUp:
			r.current.workers.Kill()
			r.current.workers = nil
		}
	}

	if registered != nil {
		abandon()
		if reg := <-registered; reg.err == nil {
			r.member = reg.member
		}
	}
	r.leave(background, updates)
	return r.result
}

// settle brings the workers and the timers in line with what is known. It
// returns the channel that tells when the agent wants something else.
func (r *run) settle() (changed <-chan struct{}) {
	r.judge()
	if !r.ending && r.member != nil && r.fatal == nil {
		changed = r.followAgent()
	}
	if r.ending {
		r.current.stop(syscall.SIGTERM, r.Grace)
	}
	r.trackWait()
	return changed
}

// judge ends the run if the job is over, or if nothing more can come of it.
func (r *run) judge() {
	switch {
	case r.job.State == api.Succeeded:
		r.end(nil)
	case r.job.State == api.Failed:
		r.end(failed(fmt.Sprintf("job %s failed: %s", r.job.Name, r.job.Reason), r.failure()))
	case r.severed() == nil || r.current.working():
	case r.last().succeeded() && r.failure() == nil:
		r.end(nil)
	case r.job.Generation == 0:
		r.end(failed(fmt.Sprintf("%s: %v\nthe job had not formed: %s", r.severance(), r.severed(), describeWait(r.job, r.Expected)), nil))
	default:
		r.end(failed(fmt.Sprintf("%s: %v", r.severance(), r.severed()), r.failure()))
	}
}

// end sets the result, unless there is one.
func (r *run) end(result error) {
	if !r.ending {
		r.ending, r.result = true, result
	}
}

// failure is the first one of the generation that ran last, as far as is known here.
func (r *run) failure() *api.Failure {
	var own generation
	if g := r.last(); g != nil {
		own = *g
	}
	switch f := r.job.Failure; {
	case f != nil && f.Generation >= max(r.job.Generation, own.number):
		return f
	case own.number >= r.job.Generation:
		return own.failure
	default:
		return nil
	}
}

// last is the latest generation that was started here, if any was.
func (r *run) last() *generation { return cmp.Or(r.current, r.previous) }

// severed says why no further generation can start here, or is nil if one can.
func (r *run) severed() error {
	if r.fatal == nil && !r.Standing {
		return r.lost
	}
	return r.fatal
}

func (r *run) severance() string {
	if r.Standing {
		return fmt.Sprintf("lost the job's store at %s, so recovery has ended", r.Address)
	}
	return fmt.Sprintf("lost the launcher that hosts the coordinator at %s, so recovery has ended (a job under --coordinator survives that)", r.Address)
}

func (r *run) learn(n news) {
	switch {
	case n.gone != nil && r.last().succeeded():
		r.end(nil) // the name was reused before the news of the job's success came
	case n.gone != nil:
		r.end(failed(fmt.Sprintf("job %s was deleted or replaced: %v", r.job.Name, n.gone), r.failure()))
	case n.lost != nil:
		if r.lost == nil && r.Standing && !r.ending {
			r.Logger.Warn("cannot reach the coordinator; workers keep running while it is tried again", "address", r.Address, "cause", n.lost)
		} else if !r.Standing {
			r.warnLost(n.lost)
		}
		r.lost = n.lost
	default:
		if r.lost != nil {
			r.Logger.Info("the coordinator answers again", "address", r.Address)
		}
		r.sayFailure(n.job)
		r.job, r.lost = *n.job, nil
	}
}

// warnLost tells of the end of recovery once, if workers are to run on without it.
func (r *run) warnLost(cause error) {
	if r.severed() == nil && r.current.working() {
		r.Logger.Warn(r.severance()+"; the workers keep running", "cause", cause)
	}
}

// pass hands a signal on. The first of the StopSignals ends the run, and a second interrupt the grace.
func (r *run) pass(received os.Signal) {
	sig, stops := r.classify(received)
	switch {
	case !r.current.alive():
	case stops && !r.current.stopping:
		r.Logger.Info("stopping the workers", "signal", sig, "grace", r.Grace)
		r.current.stop(sig, r.Grace)
	case r.signalled && sig == syscall.SIGINT:
		r.current.workers.Kill()
	default:
		r.current.workers.Signal(sig)
	}
	if stops && !r.signalled {
		r.signalled, r.giveUp = true, time.After(r.Grace+flushLimit)
		r.end(stoppedBy(sig))
	}
}

// leave says goodbye, but does not wait for a coordinator that is not there.
func (r *run) leave(ctx context.Context, updates <-chan news) {
	if r.member == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.CloseTimeout)
	defer cancel()
	if r.lost != nil || r.fatal != nil {
		cancel()
	}
	go func() {
		for ctx.Err() == nil {
			select {
			case n := <-updates:
				if n.lost != nil {
					cancel()
				}
			case <-ctx.Done():
			}
		}
	}()
	// Were a node to say this of a job that goes on, it would answer a roll
	// call as healthy, and be counted on for the generation that it is leaving.
	if r.job.State.Over() {
		r.member.Stopped()
	}
	if err := r.member.Leave(ctx); err != nil {
		r.Logger.Debug("left without the coordinator's knowledge", "cause", err)
	}
}

// at returns a channel that fires at t, or never if t is zero.
func at(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(time.Until(t))
}
