package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
)

// workOptions holds the flags of `coordctl work`.
type workOptions struct {
	*globals
	job, agent string
	workers    cmdline.WorkerFlags
	logging    cli.Logging
}

func newWorkCommand(g *globals) *cobra.Command {
	o := &workOptions{globals: g}
	cmd := &cobra.Command{
		Use:   "work [flags] SCRIPT.py|COMMAND [ARGUMENT...]",
		Short: "Run this node's workers of a submitted job, generation after generation",
		Long: `Run this node's workers of a submitted job, and start them again in each generation.

Start one on every node, spares included: it waits for the agent, the job and ranks.
With a secret it needs the agent's socket or a worker token. It renumbers devices as env does.

SIGTERM is a planned move, while any other signal that stops it counts as a worker's
failure. It exits 1 if the job is deleted or was already over.`,
		Example: `  coordctl work --job llama train.py --lr 3e-4
  coordctl work --agent /run/rankcoord/agent.sock --log-dir logs --tee 3 train.py`,
		Annotations: map[string]string{cli.OwnSignals: ""},
		RunE:        o.run,
	}
	cmd.Flags().StringVar(&o.job, "job", "", "the job's `NAME` (default: COORD_JOB, else the only one with ranks here)")
	addAgentFlag(cmd.Flags(), &o.agent)
	o.logging.AddFlags(cmd.Flags())
	o.workers.Add(cmd.Flags())
	return cmd
}

func (o *workOptions) run(cmd *cobra.Command, args []string) error {
	workers, err := o.workers.Resolve(args, os.Getenv)
	if err != nil {
		return cli.Usage(err)
	}
	var job []string
	if o.job != "" {
		if err := jobfile.CheckName("job", o.job); err != nil {
			return err
		}
		job = []string{o.job}
	}
	agent, err := o.agentAt(o.agent, job)
	if err != nil {
		return err
	}
	defer agent.Client.Close()
	agent.WholeNode = true
	return supervised(cmd, o.logging, func(s *supervision) error {
		return s.with(&workers, cmp.Or(o.job, "work"), func() error { return s.under(cmd.Context(), agent) })
	})
}
