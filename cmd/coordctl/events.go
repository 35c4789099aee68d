package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/jobfile"
)

func newEventsCommand(g *globals) *cobra.Command {
	var follow bool
	var since moment
	cmd := &cobra.Command{
		Use:               "events [JOB]",
		Short:             "Show what has changed and why, in one job or the whole cluster",
		Long:              `Show what has changed and why, in one job or, if none is named, the whole cluster.`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: g.completeJob,
		Annotations:       map[string]string{typedOnly: ""},
		RunE: g.online(func(cmd *cobra.Command, client *api.Client, args []string) error {
			job, given := namedJob(args)
			if given {
				if err := jobfile.CheckName("job", job); err != nil {
					return err
				}
			}
			events, err := client.Events(cmd.Context(), job, 0, 0)
			if err != nil {
				return err
			}
			if follow {
				return g.followEvents(cmd, client, job, events, since)
			}
			// A deleted job still has a history, so only an empty one puts the name in doubt.
			if len(events) == 0 && given {
				if _, err := client.Job(cmd.Context(), api.JobRef{Name: job}); err != nil {
					return err
				}
			}
			events = since.keep(events)
			return g.print(cmd, map[string]any{"events": events}, func(w io.Writer) { show.Events(w, events, time.Local) })
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until interrupted")
	cmd.Flags().Var(&since, "since", "only events since `WHEN`, such as 10m, 14:30 or 2025-03-01T14:30:00Z")
	return cmd
}

// followEvents prints events, and then each later one, through a coordinator's restart too.
func (g *globals) followEvents(cmd *cobra.Command, client *api.Client, job string, events []api.Event, since moment) (err error) {
	ctx, line := cmd.Context(), show.NewProgress(cmd.ErrOrStderr())
	var after int64
	for {
		if err := g.printFollowed(cmd, since.keep(events)); err != nil {
			return err
		}
		if len(events) > 0 {
			after = events[len(events)-1].Sequence
		}
		err = await.Gently.Until(ctx, func() (err error) {
			events, err = client.Events(ctx, job, after, longPoll)
			return err
		}, showing(line, "still trying: ", api.Temporary))
		line.Clear()
		select {
		case <-ctx.Done():
			return nil // the usual way to stop following
		default:
		}
		if err != nil {
			return err
		}
	}
}

func (g *globals) printFollowed(cmd *cobra.Command, events []api.Event) error {
	return printText(cmd, func(w io.Writer) {
		if g.output == formatTable {
			show.Events(w, events, time.Local)
			return
		}
		for _, event := range events {
			_ = newEncoder(w).Encode(event) // only writing can fail, and printText reports that
		}
	})
}
