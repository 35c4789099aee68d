package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/worker"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/probe"
	"github.com/rankcoord/rankcoord/probe/device"
)

// reportTimeout outlasts the restart of an agent or a coordinator.
const reportTimeout = time.Minute

// envOptions holds the flags of `coordctl env`.
type envOptions struct {
	*globals
	agent, workerID string
	localRank       int
	wait            bool
	timeout         time.Duration
}

func newEnvCommand(g *globals) *cobra.Command {
	o := &envOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "env [JOB] [-- COMMAND...]",
		Short: "Print a worker's environment, or run a command in it",
		Long: `Ask this node's agent for a worker's environment, and print it for a shell to evaluate.

With a COMMAND, run that in the environment instead, pass signals on to it, report
its end to the job, and exit with its status.

A job that is still forming is waited for. The device mask is rewritten in the
numbering of this container or cgroup, and a device that it cannot see is refused.`,
		Example: `  eval "$(coordctl env llama --local-rank 3)"
  srun coordctl env llama -- python train.py
  coordctl env llama --agent /run/rankcoord/agent.sock --worker-id "$HOSTNAME" -- python train.py`,
		Annotations: map[string]string{cli.OwnSignals: ""},
		Args: takes(func(cmd *cobra.Command, args []string) error {
			job, command := splitAtDash(cmd, args)
			if cmd.ArgsLenAtDash() >= 0 && len(command) == 0 {
				return errors.New("no command")
			}
			return cobra.MaximumNArgs(1)(cmd, job)
		}),
		ValidArgsFunction: g.completeJob,
		RunE:              o.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.agent, "agent", "127.0.0.1:7480", "the agent's `ADDR`, or the path of its socket")
	flags.IntVar(&o.localRank, "local-rank", 0, "the worker's local rank `N` (default: LOCAL_RANK, OMPI_COMM_WORLD_LOCAL_RANK or SLURM_LOCALID, else 0)")
	flags.StringVar(&o.workerID, "worker-id", "", "take any free local rank, and always the same one for this `ID`")
	flags.BoolVar(&o.wait, "wait", false, "also wait for the agent to start and the job to be submitted (default: true with a COMMAND)")
	flags.Var((*document.DurationFlag)(&o.timeout), "timeout", "wait no longer than this; 0s is no limit")
	cmd.MarkFlagsMutuallyExclusive("local-rank", "worker-id")
	return cmd
}

func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func (o *envOptions) run(cmd *cobra.Command, args []string) (err error) {
	job, command := splitAtDash(cmd, args)
	var path string
	if len(command) > 0 {
		// Before fetching, so that a mistyped command costs the job nothing.
		if path, err = exec.LookPath(command[0]); err != nil {
			return cli.Usage(err)
		}
		o.wait = o.wait || !cmd.Flags().Changed("wait")
	}
	if !cmd.Flags().Changed("local-rank") && o.workerID == "" {
		if o.localRank, err = worker.LocalRank(os.Getenv); err != nil {
			return cli.Usage(err)
		}
	}
	if o.localRank < 0 {
		return cli.Usage(fmt.Errorf("--local-rank is %d, and must be 0 or more", o.localRank))
	}
	credentials, err := o.credentials()
	if err != nil {
		return err
	}
	client, err := api.NewAgentClient(o.agent, credentials...)
	if err != nil {
		return cli.Usage(err)
	}
	defer client.Close()

	a, err := o.prepare(cmd, client, job)
	if err != nil {
		return err
	}
	if len(command) == 0 {
		return o.print(cmd, a, func(w io.Writer) { fmt.Fprint(w, workerenv.Script(a)) })
	}
	exit, err := worker.Run(a, path, command)
	if err != nil {
		notef(cmd, "coordctl: %v", err)
	}
	if err := reportExit(cmd, client, a, exit); err != nil {
		notef(cmd, "coordctl: job %s was not told that rank %d has ended: %v", a.Job, a.Rank, err)
	}
	if exit.Status != 0 {
		return cli.ExitStatus(exit.Status)
	}
	return nil
}

// prepare fetches the worker's assignment and fits it to this process's view of the machine.
func (o *envOptions) prepare(cmd *cobra.Command, client *api.Client, job []string) (api.Assignment, error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	a, err := o.fetch(ctx, client, job, show.NewProgress(cmd.ErrOrStderr()))
	if err == nil && a.Device.Kind != device.CPU && !a.Device.Simulated {
		var visible probe.Report
		if visible, err = probeOnce(ctx, probe.Options{Device: device.Selector{Kind: a.Device.Kind}}); err == nil {
			a, err = worker.Translate(a, visible)
		}
	}
	if ctx.Err() != nil {
		return a, errors.New("interrupted")
	}
	if err != nil {
		return a, adviseIfUnreachable(err, "start coord-agent on this node, or say where it is with --agent or COORD_AGENT")
	}
	if a.Env == nil {
		return a, fmt.Errorf("the answer of %s is not an assignment: check --agent", o.agent)
	}
	for _, warning := range a.Warnings {
		notef(cmd, "warning: %s", warning)
	}
	a.Env["COORD_AGENT"], err = worker.AgentAddress(o.agent, client)
	return a, err
}

func (o *envOptions) fetch(ctx context.Context, client *api.Client, job []string, line *show.Progress) (api.Assignment, error) {
	defer line.Clear()
	ctx, cancel := within(ctx, o.timeout)
	defer cancel()
	var wait time.Duration // the first try does not wait, and so learns the reason at once
	return persist(ctx, func() (api.Assignment, error) {
		ref, err := chooseJob(ctx, client, job)
		if errors.Is(err, errNoJobs) {
			err = api.Errorf(api.CodeNotFound, "no job has ranks on this node: `coordctl jobs` says why")
		}
		if err != nil {
			return api.Assignment{}, err
		}
		defer func() { wait = longPoll }()
		return client.Assignment(ctx, api.Worker{Job: ref, LocalRank: o.localRank, ID: o.workerID}, wait)
	}, o.mayPass, func(err error) { line.Set(waitingFor(err)) })
}

func waitingFor(err error) string {
	if strings.Contains(err.Error(), "waiting") {
		return err.Error()
	}
	return "waiting: " + err.Error()
}

func (o *envOptions) mayPass(err error) bool {
	code := api.CodeOf(err)
	return code == api.CodeWaiting || o.wait && (code == api.CodeNotFound || away(err))
}

func reportExit(cmd *cobra.Command, client *api.Client, a api.Assignment, exit api.Exit) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	ctx, cancel := within(ctx, reportTimeout)
	defer cancel()
	line := show.NewProgress(cmd.ErrOrStderr())
	defer line.Clear()
	_, err := persist(ctx, func() (struct{}, error) {
		return struct{}{}, client.Exit(ctx, api.JobRef{Name: a.Job, UID: a.UID}, exit)
	}, away, func(err error) { line.Set("still trying to report the worker's end: " + err.Error()) })
	if code := api.CodeOf(err); code == api.CodeGone || code == api.CodeNotFound {
		return nil // there is nobody left to tell
	}
	return err
}

// interruptible is for the times when there is no worker to pass a signal to.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}
