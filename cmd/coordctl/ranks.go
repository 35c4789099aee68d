package main

import (
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/groups"
)

func newRanksCommand(g *globals) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:               "ranks [JOB]",
		Short:             "Show which node and devices hold each rank",
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: g.completeJob,
		Annotations:       map[string]string{typedOnly: ""},
		RunE: g.online(func(cmd *cobra.Command, client *api.Client, args []string) error {
			job, err := findJob(cmd.Context(), client, args)
			if err != nil {
				return err
			}
			if g.output == formatJSON {
				return printRanks(cmd, client, job, all)
			}
			plan, err := show.FetchPlan(cmd.Context(), client, refOf(job))
			if err != nil {
				return err
			}
			layout, err := groups.New(job.Spec.Layout, plan.WorldSize)
			if err != nil {
				return err
			}
			if !all {
				return printText(cmd, func(w io.Writer) { show.RanksByNode(w, plan, layout) })
			}
			pids := pidsOf(cmd, client, job, plan.Generation)
			return printText(cmd, func(w io.Writer) { show.Ranks(w, plan, layout, pids...) })
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "a row for each rank, not for each node, with its process id")
	return cmd
}

func printRanks(cmd *cobra.Command, client *api.Client, job api.Job, withPIDs bool) error {
	return client.StreamRanks(cmd.Context(), refOf(job), func(ranks io.Reader) error {
		var pids []int
		if withPIDs {
			// The job was read before these ranks, so if the ids are still of its generation, the ranks are too.
			pids = pidsOf(cmd, client, job, job.Generation)
		}
		return show.JSON(cmd.OutOrStdout(), ranks, func(rank int) string {
			if rank >= len(pids) || pids[rank] == 0 {
				return ""
			}
			return `"pid": ` + strconv.Itoa(pids[rank])
		})
	})
}

// pidsOf returns a generation's process ids by rank, or none. The ranks are worth showing without them.
func pidsOf(cmd *cobra.Command, client *api.Client, job api.Job, generation int64) []int {
	answer, err := client.PIDs(cmd.Context(), refOf(job))
	if err != nil {
		notef(cmd, "the process ids are left out: %v", err)
	} else if len(answer.Missing) > 0 {
		notef(cmd, "some process ids are missing: %s", show.Missing(answer.Missing))
	}
	if answer.Generation != generation {
		return nil
	}
	return answer.PIDs
}
