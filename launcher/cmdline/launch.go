package cmdline

import (
	"errors"
	"strconv"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// Input is what a Launch depends on beside the flags.
type Input struct {
	// Args is the script or command, and its arguments.
	Args []string
	// Coordinator is the value of --coordinator, or "" if nothing has set it.
	Coordinator string
	// Typed holds the flags that were on the command line itself.
	Typed map[string]bool
	// Ports bounds a port that is inferred rather than given.
	Ports  ports.Range
	Getenv func(string) string
}

// Launch is everything that one launcher was asked to do.
type Launch struct {
	// Job is the same on every launcher of the job.
	Job api.JobSpec
	// RunID is the job's name as it was given.
	RunID string
	Rendezvous

	Procs Procs
	// NodeRank is nil unless it is pinned.
	NodeRank *int
	// NodeName, if not empty, is the batch system's name for this node.
	NodeName  string
	LocalAddr string
	// Expected lists the nodes that should arrive, where that is known.
	Expected []string

	Workers
	// Command is what this launcher runs, for comparing with the job's other launchers.
	Command api.Command
	// Anonymous is set if nothing but the endpoint says which job this launcher belongs to.
	Anonymous bool
	// Warnings are for the caller to log.
	Warnings []string
}

// Resolve works out the Launch. Any error is the user's, and nothing has been changed.
func (f *Flags) Resolve(in Input) (*Launch, error) {
	if err := f.applyPET(in.Getenv); err != nil {
		return nil, err
	}
	if err := f.refuse(); err != nil {
		return nil, err
	}
	step, err := readStep(in.Getenv)
	if err != nil {
		return nil, err
	}
	l := &Launch{LocalAddr: f.localAddr, NodeName: step.node}
	if err := f.resolveJob(l, in.Getenv, step); err != nil {
		return nil, err
	}
	if err := f.resolveRendezvous(l, in, step); err != nil {
		return nil, err
	}
	if err := f.nameJob(l, in.Getenv, step); err != nil {
		return nil, err
	}
	if l.Workers, err = f.WorkerFlags.Resolve(in.Args, in.Getenv); err != nil {
		return nil, err
	}
	l.Logs.Role = l.Job.Role
	l.Command = describeCommand(in.Args, f.module && !f.runPath)
	return l, nil
}

// parseSeconds reads a number of seconds, as torchrun does, or a duration such as 10m.
func parseSeconds(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("expected a number of seconds, 0 or more")
	}
	return d, nil
}
