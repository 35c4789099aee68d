package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/launcher"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
)

// commandGrace is how long a command has to end once its generation has.
const commandGrace = 30 * time.Second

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
		Long: `Print a worker's environment for a shell to evaluate, or run a command in it.

JOB defaults to the only job with ranks on this node, and env waits while it forms.
Devices are renumbered for this container or cgroup, which must see the worker's own.

A COMMAND is passed signals, but never the secret. When its generation ends, it gets
SIGTERM and 30 seconds, and env exits 1. Its end is reported to the job; in a cluster
with a secret, that needs the secret, a worker token or the agent's socket.`,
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
	addAgentFlag(flags, &o.agent)
	flags.IntVar(&o.localRank, "local-rank", 0, "the worker's local rank `N` (default: LOCAL_RANK, OMPI_COMM_WORLD_LOCAL_RANK or SLURM_LOCALID, else 0)")
	flags.StringVar(&o.workerID, "worker-id", "", "take any free local rank, always the same for this `ID`")
	flags.BoolVar(&o.wait, "wait", false, "also wait for the agent to start and the job to be submitted (default: true with a COMMAND)")
	flags.Var((*document.DurationFlag)(&o.timeout), "timeout", "the longest wait; 0s is no limit")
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
		if o.localRank, err = launcher.LocalRank(os.Getenv); err != nil {
			return cli.Usage(err)
		}
	}
	if o.localRank < 0 {
		return cli.Usage(fmt.Errorf("--local-rank is %d, and must be 0 or more", o.localRank))
	}
	agent, err := o.agentAt(o.agent, job)
	if err != nil {
		return err
	}
	defer agent.Client.Close()
	if err := o.checkSlurm(cmd, agent); err != nil {
		return err
	}
	if len(command) == 0 {
		return o.printEnvironment(cmd, agent)
	}

	if agent.Supervisor.WorkerID = o.workerID; o.workerID == "" {
		agent.Supervisor.LocalRank = &o.localRank
	}
	line := show.NewProgress(cmd.ErrOrStderr())
	return supervised(cmd, cli.Logging{Level: "warn"}, func(s *supervision) error {
		s.Once, s.NoWait, s.Timeout, s.starter.Direct = true, !o.wait, o.timeout, true
		s.Waiting = func(what string) {
			if what == "" {
				line.Clear()
			} else {
				line.Set("waiting: " + what)
			}
		}
		return s.with(&cmdline.Workers{Path: path, Args: command, Grace: commandGrace}, "", func() error { return s.under(cmd.Context(), agent) })
	})
}

func (o *envOptions) printEnvironment(cmd *cobra.Command, agent *launcher.Agent) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a, err := o.fetch(ctx, agent, show.NewProgress(cmd.ErrOrStderr()), longPoll, func(error) bool { return false })
	if err == nil && a.Env == nil {
		err = fmt.Errorf("the answer of %s is not an assignment: check --agent", o.agent)
	}
	if err == nil {
		a, err = agent.Fit(ctx, a)
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	} else if err != nil {
		return adviseIfUnreachable(err, agentAdvice)
	}
	for _, warning := range a.Warnings {
		notef(cmd, "warning: %s", warning)
	}
	return o.print(cmd, a, func(w io.Writer) { fmt.Fprint(w, workerenv.Script(a)) })
}

// fetch waits for the assignment, for poll at a time, unless hopeless says so of some answer.
func (o *envOptions) fetch(ctx context.Context, agent *launcher.Agent, line *show.Progress, poll time.Duration, hopeless func(error) bool) (a api.Assignment, err error) {
	defer line.Clear()
	ctx, cancel := within(ctx, o.timeout)
	defer cancel()
	var wait time.Duration // the first try does not wait, and so learns the reason at once
	err = await.Gently.Until(ctx, func() error {
		ref, err := agent.ChooseJob(ctx)
		if err == nil {
			a, err = agent.Client.Assignment(ctx, api.Worker{Job: ref, LocalRank: o.localRank, ID: o.workerID}, wait)
			wait = poll
		}
		return err
	}, showing(line, "waiting: ", func(err error) bool {
		code := api.CodeOf(err)
		return !hopeless(err) && (code == api.CodeWaiting || o.wait && (code == api.CodeNotFound || api.Temporary(err)))
	}))
	return a, err
}
