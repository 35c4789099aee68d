package main

import (
	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/coordinator"
)

func newBackupCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the store of the running coordd that has these settings to FILE",
		Args:  cobra.ExactArgs(1),
		RunE: o.with(func(cmd *cobra.Command, cfg coordinator.Config, args []string) error {
			if err := coordinator.Backup(cmd.Context(), cfg, args[0]); err != nil {
				return err
			}
			cmd.PrintErrf("backed up the store to %q\n", args[0])
			return nil
		}),
	}
}

func newRestoreCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty --data-dir from a backup; then start coordd with the same settings",
		Args:  cobra.ExactArgs(1),
		RunE: o.with(func(cmd *cobra.Command, cfg coordinator.Config, args []string) error {
			if err := coordinator.Restore(cfg, args[0]); err != nil {
				return err
			}
			cmd.PrintErrf("restored the store from %q: now start coordd with the same settings\n", args[0])
			return nil
		}),
	}
}
