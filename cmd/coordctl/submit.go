package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/document"
)

func newSubmitCommand(g *globals) *cobra.Command {
	var (
		wait    bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "submit FILE",
		Short: "Create a job from a YAML, JSON or TOML file",
		Long: `Create a job from a YAML, JSON or TOML file, or from standard input if FILE is -.

Submitting the same job again changes nothing. A job stays submitted when
--wait times out or is interrupted.`,
		Example: "  coordctl submit job.yaml --wait --timeout 10m",
		Args:    takes(cobra.ExactArgs(1)),
		RunE: g.changing(func(cmd *cobra.Command, client *api.Client, args []string) error {
			spec, err := readJob(args[0])
			if err != nil {
				return err
			}
			job, err := client.Submit(cmd.Context(), spec)
			if err != nil {
				return err
			}
			if job.State.Over() {
				notef(cmd, "job %s is over: to run it again, first `coordctl delete %[1]s`", job.Name)
			}
			if wait || cmd.Flags().Changed("timeout") && !cmd.Flags().Changed("wait") {
				ctx, cancel := within(cmd.Context(), timeout)
				defer cancel()
				if job, err = awaitForming(ctx, client, job, show.NewProgress(cmd.ErrOrStderr())); err != nil {
					return err
				}
			}
			if job.State == api.Failed {
				return fmt.Errorf("job %s has failed: %s", job.Name, job.Reason)
			}
			return g.print(cmd, job, func(w io.Writer) { show.Outcome(w, job) })
		}),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until the job has formed, showing who has arrived")
	cmd.Flags().Var((*document.DurationFlag)(&timeout), "timeout", "the longest wait, which implies --wait; 0s is no limit")
	return cmd
}

// awaitForming follows a job until it no longer waits, through a coordinator's restart too.
func awaitForming(ctx context.Context, client *api.Client, job api.Job, line *show.Progress) (api.Job, error) {
	defer line.Clear()
	for job.State == api.Waiting {
		line.Set(show.Waiting(job))
		var next api.Job
		err := await.Gently.Until(ctx, func() (err error) {
			next, err = client.AwaitJob(ctx, refOf(job), job.Revision, longPoll)
			return err
		}, showing(line, "waiting: ", api.Temporary))
		switch {
		case err != nil && ctx.Err() != nil:
			return job, fmt.Errorf("%w; job %s stays submitted, and is %s", err, job.Name, show.Waiting(job))
		case err != nil:
			return job, err
		}
		job = next
	}
	return job, nil
}
