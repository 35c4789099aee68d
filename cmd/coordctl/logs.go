package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/runs"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
)

// logsOptions holds the flags of `coordctl logs`.
type logsOptions struct {
	*globals
	query            api.LogQuery
	follow, failures bool
}

func newLogsCommand(g *globals) *cobra.Command {
	o := &logsOptions{globals: g}
	var rank int
	cmd := &cobra.Command{
		Use:   "logs [JOB]",
		Short: "Show the recent output of a job's workers",
		Long: `Show the recent output of a job's workers, from any machine.

The output of a worker that was blamed for a failure outlasts the job.`,
		Example: `  coordctl logs llama --rank 0 -f
  coordctl logs llama --generation 2
  coordctl logs llama --failures`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: g.completeJob,
		Annotations:       map[string]string{typedOnly: ""},
		RunE: func(cmd *cobra.Command, args []string) error {
			if rank < 0 || cmd.Flags().Changed("generation") && o.query.Generation < 1 {
				return cli.Usage(errors.New("--rank counts from 0, and --generation from 1"))
			}
			if cmd.Flags().Changed("rank") {
				o.query.Rank = &rank
			}
			return o.run(cmd, args)
		},
	}
	cmd.Flags().IntVar(&rank, "rank", 0, "only rank `R`, with no prefix on its lines")
	cmd.Flags().Int64Var(&o.query.Generation, "generation", 0, "generation `G`, and not the latest")
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "go on, through restarts, until the job ends")
	cmd.Flags().BoolVar(&o.failures, "failures", false, "the output of each recent failure, of earlier runs too")
	cmd.MarkFlagsMutuallyExclusive("follow", "failures")
	return cmd
}

func (o *logsOptions) run(cmd *cobra.Command, args []string) error {
	// The failures of runs that have ended are in the user's folder, since their coordinators went with them.
	name, _ := namedJob(args)
	var past []api.PastFailure
	if !o.coordinatorTyped {
		past = runs.Failures(name)
	}
	var exists bool
	err := o.reading(cmd, args, func(client *api.Client, args []string) error {
		ref, err := chooseJob(cmd.Context(), client, args)
		if err != nil {
			return err
		}
		kept, err := client.Failures(cmd.Context(), ref.Name)
		if err != nil {
			return err
		}
		past = append(past, kept...)
		job, err := client.Job(cmd.Context(), ref)
		if err != nil {
			return err
		}
		if exists = true; o.found == nil {
			past = kept // a standing coordinator's job has nothing to do with those runs
		}
		return o.showJob(cmd, client, job, o.matching(past))
	})
	if past = o.matching(past); !exists && isAbsence(err) && len(past) > 0 {
		notef(cmd, "no such job is running, so this is from one that has ended")
		return o.showFailures(cmd, past)
	}
	return err
}

// matching leaves the failures of the rank and the generation that were asked for.
func (o *logsOptions) matching(failures []api.PastFailure) []api.PastFailure {
	return slices.DeleteFunc(slices.Clone(failures), func(f api.PastFailure) bool {
		return o.query.Rank != nil && f.Rank != *o.query.Rank || o.query.Generation != 0 && f.Generation != o.query.Generation
	})
}

// showFailures shows the latest of some failures, or with --failures all of them.
func (o *logsOptions) showFailures(cmd *cobra.Command, failures []api.PastFailure) error {
	if !o.failures {
		o.noteEarlier(cmd, len(failures)-1)
		failures = failures[len(failures)-1:]
	}
	return o.print(cmd, map[string]any{"failures": failures}, func(w io.Writer) { show.Failures(w, failures, time.Local) })
}

func (o *logsOptions) noteEarlier(cmd *cobra.Command, count int) {
	if count > 0 {
		notef(cmd, "--failures shows the output of %s", show.Count(count, "earlier failure"))
	}
}

func (o *logsOptions) showJob(cmd *cobra.Command, client *api.Client, job api.Job, past []api.PastFailure) error {
	switch started := job.Generation >= max(o.query.Generation, 1); {
	case o.failures:
		if len(past) == 0 && o.output == formatTable {
			notef(cmd, "no such failure of job %s is kept", job.Name)
		}
		return o.showFailures(cmd, append([]api.PastFailure{}, past...))
	case job.State.Over() || !started && !o.follow:
		if len(past) == 0 {
			return noOutput(job, started)
		}
		if past[len(past)-1].UID != job.UID {
			notef(cmd, "this run of job %s has no such output, so this is from an earlier one", job.Name)
		}
		return o.showFailures(cmd, past)
	case o.follow:
		return o.followLogs(cmd, client, job)
	}

	logs, err := client.Logs(cmd.Context(), refOf(job), o.query)
	if err != nil {
		return err
	}
	logs, past = withFailure(logs, job.UID, past)
	o.noteEarlier(cmd, len(past))
	if len(logs.Ranks) == 0 && len(logs.Missing) > 0 {
		return fmt.Errorf("no output of job %s could be fetched: %s", job.Name, show.Missing(logs.Missing))
	}
	for _, note := range show.LogNotes(logs) {
		notef(cmd, "%s", note)
	}
	return o.print(cmd, logs, func(w io.Writer) {
		lines := show.LogLines{Bare: o.query.Rank != nil}
		for _, log := range logs.Ranks {
			lines.Write(w, log)
			lines.Flush(w)
		}
	})
}

func noOutput(job api.Job, started bool) error {
	switch {
	case started:
		return fmt.Errorf("job %s has %s, and only the output of workers that were to blame for a failure outlives a job; --log-dir keeps all of it", job.Name, job.State)
	case job.Generation == 0:
		return fmt.Errorf("job %s has not formed: %s", job.Name, job.Reason)
	}
	return fmt.Errorf("job %s has had only %s", job.Name, show.Count(int(job.Generation), "generation"))
}

// withFailure adds the output of the generation's failure if its node no longer has it. It also returns the other failures.
func withFailure(logs api.Logs, uid string, failures []api.PastFailure) (_ api.Logs, others []api.PastFailure) {
	for _, f := range failures {
		if f.UID != uid || f.Generation != logs.Generation {
			others = append(others, f)
		} else if !slices.ContainsFunc(logs.Ranks, func(log api.RankLog) bool { return log.Rank == f.Rank }) {
			logs.Ranks = append(logs.Ranks, api.RankLog{Rank: f.Rank, Node: f.Node, Text: show.FailureText(f)})
		}
	}
	return logs, others
}
