package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
)

func newDeleteCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "delete JOB",
		Short: "Remove a job and free its devices",
		Long: `Remove a job, whatever its state, and free its devices.

Only workers under run, work or env are stopped.`,
		Args:              takes(cobra.ExactArgs(1)),
		ValidArgsFunction: g.completeJob,
		RunE: g.changing(func(cmd *cobra.Command, client *api.Client, args []string) error {
			job, err := chooseJob(cmd.Context(), client, args)
			if err != nil {
				return err
			}
			if err := client.Delete(cmd.Context(), job); err != nil {
				return err
			}
			return g.print(cmd, map[string]string{"deleted": job.Name}, func(w io.Writer) { fmt.Fprintf(w, "deleted job %s\n", job.Name) })
		}),
	}
}
