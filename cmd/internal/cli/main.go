// Package cli holds what the main functions of rankcoord's programs share:
// signals, exit statuses, logging, settings and the flags that name credentials.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// OwnSignals is the key of the annotation, with any value, that marks a command
// which handles SIGINT and SIGTERM itself.
const OwnSignals = "rankcoord/own-signals"

// Main runs the command that the program's arguments name, and exits: with 0 if
// it is done, 1 if it failed, and 2 for bad usage or input. SIGINT or SIGTERM
// cancels the command's context, and a second one ends the program at once.
func Main(root *cobra.Command) {
	os.Exit(execute(root, os.Args[1:]))
}

func execute(root *cobra.Command, args []string) int {
	root.SetArgs(args)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.InitDefaultCompletionCmd(args...)
	var own error // the last error from a command's own code; any other is cobra's
	prepare(root, &own)

	ctx := context.Background()
	if !ownsSignals(root, args) {
		signalled, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(signalled, stop)
		ctx = signalled
	}

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case own == nil:
		err = Usage(fmt.Errorf("%s\nsee '%s --help'", strings.TrimSpace(err.Error()), cmd.CommandPath()))
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	if _, silent := errors.AsType[ExitStatus](err); !silent {
		PrintError(root, err)
	}
	return StatusOf(err)
}

// prepare makes the hooks of cmd and of those below it record their errors in own.
func prepare(cmd *cobra.Command, own *error) {
	// Left alone, cobra answers a mistyped subcommand of a group with help and status 0.
	if cmd.HasParent() && cmd.HasSubCommands() && !cmd.Runnable() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, hook := range []*func(*cobra.Command, []string) error{
		&cmd.PersistentPreRunE, &cmd.PreRunE, &cmd.RunE, &cmd.PostRunE, &cmd.PersistentPostRunE,
	} {
		if run := *hook; run != nil {
			*hook = func(cmd *cobra.Command, args []string) error {
				*own = run(cmd, args)
				return *own
			}
		}
	}
	for _, sub := range cmd.Commands() {
		prepare(sub, own)
	}
}

func ownsSignals(root *cobra.Command, args []string) bool {
	cmd, _, err := root.Find(args)
	if err != nil {
		return false
	}
	_, owns := cmd.Annotations[OwnSignals]
	return owns
}

// PrintError prints err with its lines and indentation, but no other control character.
func PrintError(cmd *cobra.Command, err error) {
	lines := strings.Split(strings.ReplaceAll(err.Error(), "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", cmd.Root().Name(), strings.Join(lines, "\n"))
}
