package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/launcher"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
	"github.com/rankcoord/rankcoord/launcher/console"
	"github.com/rankcoord/rankcoord/launcher/supervise"
)

// supervision is the wiring that run, work and env share.
type supervision struct {
	launcher.Config
	starter supervise.Starter
}

// supervised runs a command that has workers. Everything that it prints, its
// error too, goes through a console that cannot hold it up.
func supervised(cmd *cobra.Command, logging cli.Logging, run func(*supervision) error) error {
	stdout, stderr := console.NewPair(cmd.OutOrStdout(), cmd.ErrOrStderr())
	s := &supervision{starter: supervise.Starter{
		Stdout: stdout, Stderr: stderr,
		Environ: func(a api.Assignment) []string { return workerenv.Apply(os.Environ(), a) },
	}}
	s.Answerers = map[string]launcher.Answerer{}
	s.Start = func(assignments []api.Assignment) (launcher.Workers, error) { return s.starter.Start(assignments) }
	var err error
	if s.Logger, err = logging.Logger(stderr.Writer()); err == nil {
		err = run(s)
	}

	end, _ := errors.AsType[*launcher.Error](err)
	defer console.Flush(end != nil && end.Signalled, stdout, stderr)
	if err == nil {
		return nil
	}
	cmd.SetErr(stderr.Writer())
	cli.PrintError(cmd, err)
	return cli.ExitStatus(cli.StatusOf(err))
}

// with catches the signals for some workers and makes their log folder, for as long as run takes.
func (s *supervision) with(w *cmdline.Workers, job string, run func() error) error {
	s.starter.Path, s.starter.Args, s.starter.Logs, s.starter.Binding = w.Path, w.Args, &w.Logs, w.Binding
	if !s.starter.Direct {
		s.starter.ArgsOf = w.ArgsOf
	}
	s.StopSignals, s.Grace = w.StopSignals, w.Grace
	if !s.Once {
		s.Store = launcher.NewStore(w.Path, w.Args, s.Logger)
		defer s.watch(w.HangTimeout)()
	}
	w.Logs.Recent = s.ShowWorkers()
	if w.Warm {
		s.Standbys = s.starter.KeepStandbys(s.Logger)
		defer s.Standbys.Close()
	}
	var release func()
	s.Signals, release = cmdline.Notify(w.StopSignals...)
	defer release()

	folder, err := w.Logs.Create(job)
	if err != nil {
		return cli.Usage(err)
	}
	defer w.Logs.Tidy()
	if folder != "" {
		s.Logger.Info("writing the workers' logs", "folder", folder)
	}
	return w.Explain(run())
}

// under supervises workers whose assignments come from a daemon agent.
func (s *supervision) under(ctx context.Context, agent *launcher.Agent) error {
	s.Connect, agent.Logger = agent.Connect, s.Logger
	s.Fit = func(assignments []api.Assignment) (fitted []api.Assignment, err error) {
		fitted = make([]api.Assignment, len(assignments))
		for i, a := range assignments {
			if fitted[i], err = agent.Fit(ctx, a); err != nil {
				return nil, err
			}
			for _, warning := range fitted[i].Warnings[len(a.Warnings):] {
				s.Logger.Warn(warning)
			}
		}
		return fitted, nil
	}
	return adviseIfUnreachable(launcher.Supervise(ctx, s.Config), agentAdvice)
}
