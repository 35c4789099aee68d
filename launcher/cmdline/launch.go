package cmdline

import (
	"fmt"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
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
	Settings model.NodeSettings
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

	// numbered is set if a node rank was given, even one that does not count.
	numbered bool
	// mayBeForwarded is set if this launcher should host even where the endpoint is not its machine's
	// address, provided that connections to the endpoint are forwarded to it.
	mayBeForwarded bool
	// noDevices is set by --device none, and for devices that only PyTorch knows.
	noDevices bool
}

// Resolve works out the Launch. Any error is the user's, and nothing has been changed.
func (f *Flags) Resolve(in Input) (*Launch, error) {
	if err := f.applyPET(in.Getenv); err != nil {
		return nil, err
	}
	step, err := readStep(in.Getenv)
	if err != nil {
		return nil, err
	}
	l := &Launch{LocalAddr: f.localAddr, NodeName: step.node}
	if step, err = f.ownStep(l, in, step); err != nil {
		return nil, err
	}
	f.applyPod(l, in)
	if err := f.resolveJob(l, in.Getenv, step); err != nil {
		return nil, err
	}
	f.dropIgnored(l, in)
	if err := f.resolveRendezvous(l, in, step); err != nil {
		return nil, err
	}
	l.mayBeForwarded = f.hostsUnderTorchrun(l.Lone())
	if err := f.nameJob(l, in.Getenv, step); err != nil {
		return nil, err
	}
	if l.Workers, err = f.WorkerFlags.Resolve(in.Args, in.Getenv); err != nil {
		return nil, err
	}
	l.Logs.Role = l.Settings.Role
	l.Command = describeCommand(f.cut(in.Args), f.module && !f.runPath)
	return l, nil
}

func (l *Launch) warnf(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// Lone reports whether the job has this one node, and no coordinator but its own.
func (l *Launch) Lone() bool {
	_, most := l.Job.Size()
	return most == 1 && l.Way != Standing
}

// Disagreement says how a job that another launcher has made differs from this one's line, or is "".
func (l *Launch) Disagreement(job api.JobSpec) string {
	if ours, theirs := l.Job.MaxRestarts, job.MaxRestarts; theirs != nil && *theirs != *ours {
		return fmt.Sprintf("restarts are counted for the whole job, which has its first launcher's --max-restarts %d, not this one's %d", *theirs, *ours)
	}
	return ""
}
