package main

import (
	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/rankmap"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

func newExportCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write a job's ranks in another tool's format",
	}
	cmd.AddCommand(
		newExportPlanCommand(g, "ranktable", "Write the HCCL rank table that RANK_TABLE_FILE names", writeRankTable),
		newExportPlanCommand(g, "hostfile", "Write the hostfile that DeepSpeed and Open MPI read", writeHostfile),
		newExportProfilerCommand(g),
	)
	return cmd
}

func newExportPlanCommand(g *globals, name, short string, write func(*cobra.Command, *api.Client, api.JobRef) error) *cobra.Command {
	return &cobra.Command{
		Use:               name + " [JOB]",
		Short:             short,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: g.completeJob,
		RunE: g.online(func(cmd *cobra.Command, client *api.Client, args []string) error {
			job, err := chooseJob(cmd.Context(), client, args)
			if err != nil {
				return err
			}
			return write(cmd, client, job)
		}),
	}
}

func writeRankTable(cmd *cobra.Command, client *api.Client, job api.JobRef) error {
	collectSooner()
	plan, servers, err := api.MapPlan(cmd.Context(), client, job, workerenv.NewTableServer)
	if err != nil {
		return err
	}
	return workerenv.WriteRankTable(cmd.OutOrStdout(), plan.Job, servers)
}

func writeHostfile(cmd *cobra.Command, client *api.Client, job api.JobRef) error {
	plan, err := show.FetchPlan(cmd.Context(), client, job)
	if err != nil {
		return err
	}
	return rankmap.Hostfile(cmd.OutOrStdout(), plan)
}

func newExportProfilerCommand(g *globals) *cobra.Command {
	var rank int
	cmd := &cobra.Command{
		Use:               "profiler-metadata [JOB]",
		Short:             "Write one rank's profiler_metadata.json, for Ascend's profilers",
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: g.completeJob,
		Annotations:       map[string]string{typedOnly: ""},
		RunE: g.online(func(cmd *cobra.Command, client *api.Client, args []string) error {
			job, err := findFormedJob(cmd.Context(), client, args)
			if err != nil {
				return err
			}
			if err := checkRank(rank, job.WorldSize); err != nil {
				return err
			}
			return rankmap.ProfilerMetadata(cmd.OutOrStdout(), job.Spec.Layout, job.WorldSize, rank)
		}),
	}
	cmd.Flags().IntVar(&rank, "rank", 0, "the rank `R` whose file to write (default 0)")
	return cmd
}
