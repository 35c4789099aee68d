package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
)

// completionTimeout keeps a dead coordinator from freezing the user's shell.
const completionTimeout = 2 * time.Second

// completeFlag offers a fixed set of values for a flag.
func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// completeJob offers the jobs' names as a command's first argument.
func (g *globals) completeJob(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return g.complete(cmd, prefix, func(ctx context.Context, client *api.Client) (names []string, err error) {
		jobs, err := client.Jobs(ctx)
		for _, job := range jobs {
			names = append(names, job.Name)
		}
		return names, err
	})
}

// completeNodes offers the names of the nodes that are not among the arguments yet.
func (g *globals) completeNodes(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return g.complete(cmd, prefix, func(ctx context.Context, client *api.Client) (names []string, err error) {
		nodes, err := client.BriefNodes(ctx)
		for _, node := range nodes {
			if !slices.Contains(args, node.Name) {
				names = append(names, node.Name)
			}
		}
		return slices.Compact(names), err
	})
}

func (g *globals) complete(cmd *cobra.Command, prefix string, list func(context.Context, *api.Client) ([]string, error)) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	var names []string
	err := applySettings(cmd)
	if err == nil {
		err = g.withClient(func(client *api.Client) (err error) {
			names, err = list(ctx, client)
			return err
		})
	}
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
