package main

import (
	"io"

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
				return g.printRanks(cmd, client, job, all)
			}
			plan, err := client.Plan(cmd.Context(), refOf(job))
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

func (g *globals) printRanks(cmd *cobra.Command, client *api.Client, job api.Job, withPIDs bool) error {
	assignments, err := client.Ranks(cmd.Context(), refOf(job))
	if err != nil {
		return err
	}
	ranks := make([]struct {
		api.Assignment
		PID int `json:"pid,omitempty"`
	}, len(assignments))
	for i, a := range assignments {
		ranks[i].Assignment = a
	}
	if withPIDs {
		for rank, pid := range pidsOf(cmd, client, job, assignments[0].Generation) {
			ranks[rank].PID = pid
		}
	}
	return g.print(cmd, map[string]any{"ranks": ranks}, nil)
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
