package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/launcher/numa"
	"github.com/rankcoord/rankcoord/launcher/supervise"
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

	// Path is the workers' program, and Args its arguments, starting with its name.
	Path    string
	Args    []string
	Logs    supervise.Logs
	Binding numa.Mode
	// StopSignals end the launcher. Its workers are passed them, and have Grace to end.
	StopSignals []syscall.Signal
	Grace       time.Duration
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
	l := &Launch{LocalAddr: f.localAddr, NodeName: step.node, Binding: numa.Mode(f.numaBinding)}
	if l.Binding != "" && !slices.Contains(numa.Modes(), l.Binding) {
		return nil, fmt.Errorf("--numa-binding %q is none of %v", l.Binding, numa.Modes())
	}
	if err := f.resolveJob(l, step); err != nil {
		return nil, err
	}
	if err := f.resolveRendezvous(l, in, step); err != nil {
		return nil, err
	}
	if err := f.nameJob(l, in.Getenv, step); err != nil {
		return nil, err
	}
	if l.Logs, err = f.logs(cmp.Or(l.Job.Role, model.DefaultRole), in.Getenv); err != nil {
		return nil, err
	}
	if l.StopSignals, err = parseSignals(f.signals); err != nil {
		return nil, err
	}
	if l.Grace, err = f.grace(in.Getenv); err != nil {
		return nil, err
	}
	if l.Path, l.Args, err = f.command(in.Args, in.Getenv); err != nil {
		return nil, err
	}
	return l, nil
}

func (f *Flags) grace(getenv func(string) string) (time.Duration, error) {
	const variable = "TORCH_ELASTIC_SHUTDOWN_TIMEOUT"
	source, text := "--shutdown-timeout", strconv.Itoa(f.shutdownTimeout)
	if !f.given("shutdown-timeout") && getenv(variable) != "" {
		source, text = variable, getenv(variable)
	}
	grace, err := parseSeconds(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", source, err)
	}
	return grace, nil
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
