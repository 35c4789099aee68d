package main

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/document"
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

// moment is the value of --since.
type moment struct{ at time.Time }

func (m *moment) Set(text string) (err error) {
	m.at, err = parseMoment(text, time.Now())
	return err
}

func (m *moment) String() string { return "" }

func (m *moment) Type() string { return "time" }

// keep leaves out the events that came before the moment.
func (m moment) keep(events []api.Event) []api.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e api.Event) bool { return e.Time.Before(m.at) })
}

// parseMoment reads a duration before now, or a time, which is in now's zone unless it has one. A time of day is the latest such.
func parseMoment(text string, now time.Time) (time.Time, error) {
	if ago, err := document.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if at.After(now) {
				at = at.AddDate(0, 0, -1)
			}
			return at, nil
		}
	}
	return time.Time{}, errors.New("it must be a duration such as 10m or 48h, or a time such as 14:30, 2025-03-01 or 2025-03-01T14:30:00Z")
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
