package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/cmd/internal/nodeflags"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/internal/workerenv"
	"github.com/rankcoord/rankcoord/launcher"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
	"github.com/rankcoord/rankcoord/launcher/console"
	"github.com/rankcoord/rankcoord/launcher/supervise"
)

// runOptions holds the flags of `coordctl run`.
type runOptions struct {
	launch      cmdline.Flags
	node        nodeflags.Flags
	logging     cli.Logging
	coordinator string
	// typed holds the flags of the command line, before variables and the settings file add theirs.
	typed map[string]bool
}

func newRunCommand() *cobra.Command {
	o := &runOptions{typed: map[string]bool{}}
	cmd := &cobra.Command{
		Use:   "run [flags] SCRIPT.py|COMMAND [ARGUMENT...]",
		Short: "Start this node's workers and look after them, in place of torchrun",
		Long: `Start this node's workers and look after them, in place of torchrun.

Run the same line on every node. torchrun's flags work with dashes or underscores,
and as PET_* variables. Everything after the script belongs to the script. Inside a
Slurm step, the size, the job's name and the endpoint need no flags.

The exit status is 0 if the job succeeds, and otherwise the first failed worker's.`,
		Example: `  coordctl run --nproc-per-node 8 train.py
  coordctl run --nnodes 4 --nproc-per-node 8 --rdzv-endpoint gpu01 --parallel tp=2,pp=2 train.py
  coordctl run --nnodes 4 --coordinator head --rdzv-id llama --max-restarts 3 train.py
  srun coordctl run train.py`,
		Annotations:       map[string]string{cli.OwnSignals: ""},
		PersistentPreRunE: o.applySettings,
		RunE:              o.run,
	}
	// This hides the root's flag, whose default would make every job a standing one.
	cmd.Flags().StringVar(&o.coordinator, "coordinator", "", "the `ADDRS` of a standing coordd, in place of one that a launcher hosts")
	o.node.Add(cmd.Flags())
	o.logging.AddFlags(cmd.Flags())
	o.launch.Add(cmd.Flags())
	return cmd
}

// applySettings takes the place of the root's hook, to note first what was typed.
func (o *runOptions) applySettings(cmd *cobra.Command, _ []string) error {
	cmd.Flags().Visit(func(flag *pflag.Flag) { o.typed[flag.Name] = true })
	for _, inherited := range []string{"token-file", "cacert"} {
		if o.typed[inherited] {
			return cli.Usage(fmt.Errorf("--%s is of no use to a launcher, which needs the secret itself; give COORD_SECRET or --secret-file", inherited))
		}
	}
	if o.typed["output"] {
		return cli.Usage(errors.New("--output is of no use to a launcher, which prints only what its workers do; for its own log, give --log-format"))
	}
	return applySettings(cmd)
}

func (o *runOptions) run(cmd *cobra.Command, args []string) error {
	stdout, stderr := console.NewPair(cmd.OutOrStdout(), cmd.ErrOrStderr())
	signalled := false
	defer func() { console.Flush(signalled, stdout, stderr) }()
	logger, innerLogger, err := o.loggers(stderr)
	if err != nil {
		return err
	}
	node, err := o.node.Config()
	if err != nil {
		return err
	}
	node.Logger = innerLogger
	in := cmdline.Input{Args: args, Coordinator: o.coordinator, Typed: o.typed, Getenv: os.Getenv}
	if in.Ports, err = ports.ParseRange(node.PortRange); err != nil {
		return cli.Usage(err)
	}
	launch, err := o.launch.Resolve(in)
	if err != nil {
		return cli.Usage(err)
	}
	for _, warning := range launch.Warnings {
		logger.Warn(warning)
	}
	supervisor := newSupervisor(launch, stdout, stderr)
	cluster := &runCluster{launch: launch, node: node, ports: in.Ports, logger: logger}
	if err := cluster.describeNode(cmd.Context()); err != nil {
		return err
	}
	stops := make(chan os.Signal, 1)
	for _, sig := range launch.StopSignals {
		if !signal.Ignored(sig) {
			signal.Notify(stops, sig)
		}
	}
	err = launchOn(cmd.Context(), cluster, supervisor)
	signal.Stop(stops)
	signalled = len(stops) > 0
	cmd.SetErr(stderr.Writer())
	return explainRun(cmd, err)
}

// launchOn is the part of a run that has something to clear away.
func launchOn(ctx context.Context, cluster *runCluster, supervisor *supervise.Supervisor) error {
	launch := cluster.launch
	signals, release := cmdline.Notify(launch.StopSignals...)
	defer release()

	folder, err := launch.Logs.Create(launch.Job.Name)
	if err != nil {
		return cli.Usage(err)
	}
	defer launch.Logs.Tidy()
	if folder != "" {
		cluster.logger.Info("writing the workers' logs", "folder", folder)
	}

	defer cluster.close()
	if err := cluster.open(ctx); err != nil {
		return err
	}
	return launcher.Run(ctx, launcher.Config{
		Job:      launch.Job,
		Cluster:  cluster,
		Address:  launch.Address,
		Standing: launch.Way == cmdline.Standing,
		Expected: launch.Expected,
		Start: func(assignments []api.Assignment) (launcher.Workers, error) {
			return supervisor.Start(assignments)
		},
		Signals:      signals,
		StopSignals:  launch.StopSignals,
		Grace:        launch.Grace,
		JoinTimeout:  launch.JoinTimeout,
		ReadTimeout:  launch.ReadTimeout,
		CloseTimeout: launch.CloseTimeout,
		Logger:       cluster.logger,
	})
}

// loggers returns the launcher's logger, and one for its agent and coordinator.
// Their routine messages would crowd the workers' output, and repeat the
// launcher's own, so only debugging shows them.
func (o *runOptions) loggers(stderr *console.Stream) (own, inner *slog.Logger, err error) {
	if own, err = o.logging.Logger(stderr.Writer()); err != nil {
		return nil, nil, err
	}
	if own.Enabled(context.Background(), slog.LevelDebug) || !own.Enabled(context.Background(), slog.LevelInfo) {
		return own, own, nil
	}
	quiet := cli.Logging{Level: "warn", Format: o.logging.Format}
	inner, err = quiet.Logger(stderr.Writer())
	return own, inner, err
}

func newSupervisor(launch *cmdline.Launch, stdout, stderr *console.Stream) *supervise.Supervisor {
	return &supervise.Supervisor{
		Path:        launch.Path,
		Args:        launch.Args,
		Environ:     func(a api.Assignment) []string { return workerenv.Apply(os.Environ(), a) },
		RunID:       launch.RunID,
		Logs:        &launch.Logs,
		Stdout:      stdout,
		Stderr:      stderr,
		Interactive: term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())),
		Binding:     launch.Binding,
	}
}

// explainRun gives err its exit status. One that has a worker's is printed here.
func explainRun(cmd *cobra.Command, err error) error {
	if end, ok := errors.AsType[*launcher.Error](err); ok {
		lines := strings.Split(strings.ReplaceAll(end.Message, "\t", "    "), "\n")
		for i, line := range lines {
			lines[i] = cli.Printable(line)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", cmd.Root().Name(), strings.Join(lines, "\n"))
		return cli.ExitStatus(end.Status)
	}
	switch api.CodeOf(err) {
	case api.CodeConflict:
		return cli.Usage(err)
	case api.CodeUnauthorized:
		return fmt.Errorf("%w\nwhere home folders are not shared, set the same COORD_SECRET for every launcher", err)
	default:
		return err
	}
}
