package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
)

func newStacksCommand(g *globals) *cobra.Command {
	var rank int
	cmd := &cobra.Command{
		Use:   "stacks [JOB]",
		Short: "Show every rank's Python stack, with equal ones folded",
		Long: `Show the Python stack of every rank's main thread, with equal ones folded and the
rarest first. The workers must run under coordctl run or coordctl work.`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: g.completeJob,
		Annotations:       map[string]string{typedOnly: ""},
		RunE: g.online(func(cmd *cobra.Command, client *api.Client, args []string) error {
			job, err := findRunningJob(cmd, client, args)
			if err != nil {
				return err
			}
			var only *int
			if cmd.Flags().Changed("rank") {
				if err := checkRank(rank, job.WorldSize); err != nil {
					return err
				}
				only = &rank
			}
			stacks, err := client.Stacks(cmd.Context(), refOf(job), only)
			if err != nil {
				return err
			}
			if err := noteMissing(cmd, stacks.Missing, len(stacks.Stacks) == 0); err != nil {
				return err
			}
			return g.print(cmd, stacks, func(w io.Writer) { show.Stacks(w, stacks.Stacks) })
		}),
	}
	cmd.Flags().IntVar(&rank, "rank", 0, "only rank `R`, with all of its threads")
	return cmd
}

// findRunningJob returns a job that may have workers to ask.
func findRunningJob(cmd *cobra.Command, client *api.Client, args []string) (api.Job, error) {
	job, err := findFormedJob(cmd.Context(), client, args)
	if err == nil && job.State.Over() {
		err = fmt.Errorf("job %s has %s, so it has no workers to ask", job.Name, job.State)
	}
	return job, err
}

// noteMissing tells of the nodes that gave no answer, which is an error if that has left nothing to show.
func noteMissing(cmd *cobra.Command, missing map[string]string, empty bool) error {
	switch {
	case len(missing) == 0:
	case empty:
		return fmt.Errorf("no answer from %s", show.Missing(missing))
	default:
		notef(cmd, "no answer from %s", show.Missing(missing))
	}
	return nil
}
