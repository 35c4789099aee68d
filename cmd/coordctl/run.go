package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/cmd/internal/nodeflags"
	"github.com/rankcoord/rankcoord/coordinator"
	"github.com/rankcoord/rankcoord/internal/ports"
	"github.com/rankcoord/rankcoord/launcher/cmdline"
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

Run the same line on every node. Everything after the script belongs to the script.
torchrun's flags work with dashes or underscores. What no setting gives comes from
PET_* variables, then the job file, then the Slurm step or the pod.`,
		Example: `  coordctl run --nproc-per-node 8 train.py
  coordctl run --nnodes 4 --nproc-per-node 8 --rdzv-endpoint gpu01 --parallel tp=2,pp=2 train.py
  coordctl run --nnodes 4 --coordinator head --rdzv-id llama --max-restarts 3 train.py
  srun coordctl run train.py`,
		Annotations:       map[string]string{cli.OwnSignals: ""},
		PersistentPreRunE: o.applySettings,
		RunE:              o.run,
	}
	// This hides the root's flag, whose default would make every job a standing one.
	cmd.Flags().StringVar(&o.coordinator, "coordinator", "", "use the standing coordd at `ADDRS`, and host none")
	o.node.Add(cmd.Flags())
	cmd.Flags().Lookup("device").Usage += "; none probes nothing and leaves every mask alone"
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
	coordinator.IgnoreProxy()
	return supervised(cmd, o.logging, func(s *supervision) error {
		c, err := o.resolve(args, s)
		if err != nil {
			return err
		}
		for _, warning := range c.launch.Warnings {
			s.Logger.Warn(warning)
		}
		defer c.close()
		if err := c.describeNode(cmd.Context()); err != nil {
			return err
		}
		if c.launch.Lone() {
			// Its agent and coordinator can lose only each other, as after Ctrl-Z, and that mends itself.
			c.node.Logger = o.innerLogger(s, slog.LevelError)
		}
		environ := s.starter.Environ
		s.starter.Environ = func(a api.Assignment) []string { return environ(c.launch.Complete(a, os.LookupEnv)) }
		s.starter.RunID, s.Timeout, s.Connect = c.launch.RunID, c.launch.JoinTimeout, c.connect
		return explainRun(s.with(&c.launch.Workers, c.launch.Job.Name, func() error { return c.run(cmd.Context(), s.Config) }))
	})
}

func (o *runOptions) resolve(args []string, s *supervision) (c *runCluster, err error) {
	c = &runCluster{logger: s.Logger, failed: make(chan error, 2)}
	if c.node, err = o.node.Config(); err != nil {
		return nil, err
	}
	// The routine messages of the agent and the coordinator would crowd the workers'
	// output, and repeat the launcher's own.
	c.node.Logger = o.innerLogger(s, slog.LevelWarn)
	if c.ports, err = ports.ParseRange(c.node.PortRange); err != nil {
		return nil, cli.Usage(err)
	}
	c.launch, err = o.launch.Resolve(cmdline.Input{Args: args, Coordinator: o.coordinator, Typed: o.typed, Ports: c.ports, Getenv: os.Getenv})
	return c, cli.Usage(err)
}

// innerLogger is the launcher's logger without what is below least, unless the user is debugging.
func (o *runOptions) innerLogger(s *supervision, least slog.Level) *slog.Logger {
	inner, ctx := o.logging, context.Background()
	if s.Logger.Enabled(ctx, least) && !s.Logger.Enabled(ctx, slog.LevelDebug) {
		inner.Level = least.String()
	}
	logger, _ := inner.Logger(s.starter.Stderr.Writer()) // s.Logger was made from the same flags
	return logger
}

func explainRun(err error) error {
	switch api.CodeOf(err) {
	case api.CodeConflict:
		return cli.Usage(err)
	case api.CodeUnauthorized:
		return fmt.Errorf("%w\nwhere home folders are not shared, set the same COORD_SECRET for every launcher", err)
	default:
		return err
	}
}
