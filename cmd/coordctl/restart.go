package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
)

func newRestartCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "restart JOB",
		Short: "End a job's generation, so that its workers start again in the next",
		Long: `End a job's generation, so that its workers start again in the next.

This does not count against max_restarts. A job that is over is refused.`,
		Args:              takes(cobra.ExactArgs(1)),
		ValidArgsFunction: g.completeJob,
		RunE: g.changing(func(cmd *cobra.Command, client *api.Client, args []string) error {
			job, err := findJob(cmd.Context(), client, args)
			if err != nil {
				return err
			}
			// Naming the generation keeps a request that is repeated from ending two.
			if err := client.Restart(cmd.Context(), refOf(job), job.Generation); err != nil {
				return err
			}
			return g.print(cmd, map[string]any{"restarted": job.Name, "ended_generation": job.Generation}, func(w io.Writer) {
				fmt.Fprintf(w, "ended generation %d of job %s\n", job.Generation, job.Name)
			})
		}),
	}
}
