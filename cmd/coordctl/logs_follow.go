package main

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/runs"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/internal/await"
)

const followPeriod = time.Second

// follower is the state of `coordctl logs --follow`.
type follower struct {
	*logsOptions
	cmd    *cobra.Command
	client *api.Client
	job    api.JobRef
	// next is the query that gives what has not been printed.
	next  api.LogQuery
	lines show.LogLines
	// noted has the notes of the latest answer, which the next one does not repeat.
	noted []string
}

// followLogs prints output as it comes, until the job, or the generation that was asked for, has ended.
func (o *logsOptions) followLogs(cmd *cobra.Command, client *api.Client, job api.Job) error {
	f := &follower{logsOptions: o, cmd: cmd, client: client, job: refOf(job), next: o.query, lines: show.LogLines{Bare: o.query.Rank != nil}}
	f.next.After = map[int]int64{}
	if f.next.Generation == 0 {
		f.next.Generation = max(job.Generation, 1)
	}
	for {
		done, err := f.step()
		switch {
		case cmd.Context().Err() != nil:
			done, err = true, nil // the usual way to stop following
		case o.found != nil && isUnreachable(err):
			// A launcher's coordinator goes with its job, but a standing one comes back.
			done, err = true, f.end("ended", runs.Failures(job.UID))
		}
		if done || err != nil && !api.Temporary(err) {
			return errors.Join(err, printText(cmd, f.lines.Flush))
		}
		if err != nil {
			f.note("still trying: " + err.Error())
		}
		await.Sleep(cmd.Context(), followPeriod)
	}
}

// step prints what is new. It asks for the status first, so that it leaves a generation only after a last look at it.
func (f *follower) step() (done bool, err error) {
	job, err := f.client.Job(f.cmd.Context(), f.job)
	switch {
	case err != nil:
		return false, err
	case job.State.Over():
		failures, _ := f.client.Failures(f.cmd.Context(), job.Name) // a launcher's coordinator may have gone by now
		if len(failures) == 0 {
			failures = runs.Failures(job.UID)
		}
		return true, f.end(string(job.State), failures)
	case job.Generation < f.next.Generation:
		return false, nil
	}

	logs, err := f.client.Logs(f.cmd.Context(), f.job, f.next)
	if api.CodeOf(err) == api.CodeGone {
		return false, nil // the next status says how it ended
	}
	if err != nil {
		return false, err
	}
	f.note(show.LogNotes(logs)...)
	ended := job.Generation > f.next.Generation
	if err := printText(f.cmd, func(w io.Writer) { f.write(w, logs, ended) }); err != nil || ended && f.query.Generation != 0 {
		return true, err
	}
	if ended {
		f.next.Generation++
		clear(f.next.After)
		notef(f.cmd, "generation %d has started", f.next.Generation)
	}
	return false, nil
}

// end shows the failures that have come since the last look, whose last words may have been missed.
func (f *follower) end(how string, failures []api.PastFailure) error {
	defer notef(f.cmd, "job %s has %s", f.job.Name, how)
	var missed []api.PastFailure
	for _, failure := range f.matching(failures) {
		if failure.UID == f.job.UID && failure.Generation >= f.next.Generation && f.output == formatTable {
			failure.Log = "" // most of it has been printed
			missed = append(missed, failure)
		}
	}
	return printText(f.cmd, func(w io.Writer) {
		f.lines.Flush(w)
		show.Failures(w, missed, time.Local)
	})
}

func (f *follower) write(w io.Writer, logs api.Logs, ended bool) {
	for _, log := range logs.Ranks {
		f.next.After[log.Rank] = log.End
		if f.output == formatTable {
			f.lines.Write(w, log)
		} else if log.Text != "" {
			_ = newEncoder(w).Encode(struct { // only writing can fail, and printText reports that
				Generation int64 `json:"generation"`
				api.RankLog
			}{logs.Generation, log})
		}
	}
	if ended {
		f.lines.Flush(w)
	}
}

func (f *follower) note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(f.noted, note) {
			notef(f.cmd, "%s", note)
		}
	}
	f.noted = notes
}
