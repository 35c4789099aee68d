package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
)

func newStatusCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "status [JOB]",
		Short: "Show where a job stands, and why",
		Long: `Show where a job stands, and why: its first failure, a stall, slow ranks, spares,
its nodes' faults, and how its groups sit on the network.`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: g.completeJob,
		RunE: g.online(func(cmd *cobra.Command, client *api.Client, args []string) error {
			job, err := findJob(cmd.Context(), client, args)
			if err != nil {
				return err
			}
			var members show.Members
			if g.output == formatTable && job.Generation > 0 && !job.State.Over() {
				if members, err = membersOf(cmd.Context(), client, job); err != nil {
					notef(cmd, "the job's nodes are left out: %v", err)
				}
			}
			return g.print(cmd, job, func(w io.Writer) { show.Status(w, job, members, time.Now()) })
		}),
	}
}

func membersOf(ctx context.Context, client *api.Client, job api.Job) (members show.Members, err error) {
	collectSooner()
	if members.Plan, err = show.FetchPlan(ctx, client, refOf(job)); err == nil {
		members.Nodes, err = client.BriefNodes(ctx)
	}
	return members, err
}
