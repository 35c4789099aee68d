package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
)

func newJobsCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "jobs",
		Short:             "List the jobs",
		Args:              takes(cobra.NoArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			jobs, err := g.allJobs(cmd)
			if err != nil {
				return err
			}
			if len(jobs) == 0 && g.output == formatTable {
				notef(cmd, "%v", errNoJobs)
			}
			return g.print(cmd, map[string]any{"jobs": jobs}, func(w io.Writer) { show.Jobs(w, jobs, time.Now()) })
		},
	}
}
