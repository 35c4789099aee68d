package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
)

// typedOnly is the key of the annotation that marks a command whose own flags
// are part of its question, and so never come from a variable or a file. A
// COORD_LABELS meant for a node must not change what `groups` prints.
const typedOnly = "rankcoord/typed-only"

// applySettings fills in cmd's flags from variables and the settings file, which
// may also have keys for the other commands.
func applySettings(cmd *cobra.Command) error {
	if cmd.Name() == cobra.ShellCompRequestCmd {
		return nil // the flags of the line being completed have yet to be parsed
	}
	var others []*pflag.FlagSet
	for _, other := range cmd.Root().Commands() {
		others = append(others, settingsOf(other))
	}
	return cli.Usage(cli.ApplySettings(settingsOf(cmd), others...))
}

func settingsOf(cmd *cobra.Command) *pflag.FlagSet {
	flags := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	if _, typed := cmd.Annotations[typedOnly]; !typed {
		flags.AddFlagSet(cmd.Flags())
	}
	flags.AddFlagSet(cmd.Root().PersistentFlags())
	return flags
}
