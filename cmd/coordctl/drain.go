package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

func newDrainCommand(g *globals) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "drain NODE...",
		Short: "Move nodes' ranks elsewhere, and keep new ones off them",
		Long: `Move nodes' ranks elsewhere, and keep new ones off them.

A NODE may be a hostlist. Up to 100 nodes move together, in one generation.`,
		Example:           "  coordctl drain gpu07 'gpu[12-15]' --reason 'firmware update'",
		Args:              takes(cobra.MinimumNArgs(1)),
		ValidArgsFunction: g.completeNodes,
		RunE: g.changeNodes("drained", func(client *api.Client, ctx context.Context, nodes string) error {
			return client.DrainFor(ctx, nodes, reason)
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` to show with the drain, up to 200 bytes")
	return cmd
}

func newForgetCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "forget NODE...",
		Short:             "Remove every record of nodes that have gone for good",
		Long:              "Remove every record of nodes that have gone for good. Each must be lost, and in no job's plan.",
		Example:           "  coordctl forget gpu07",
		Args:              takes(cobra.MinimumNArgs(1)),
		ValidArgsFunction: g.completeNodes,
		RunE:              g.changeNodes("forgotten", (*api.Client).Forget),
	}
}

func newUndrainCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "undrain NODE...",
		Short:             "Put nodes back in service, clear their devices' faults, and end any hold for flapping or for failures",
		Example:           "  coordctl undrain gpu07 'gpu[12-15]'",
		Args:              takes(cobra.MinimumNArgs(1)),
		ValidArgsFunction: g.completeNodes,
		RunE:              g.changeNodes("undrained", (*api.Client).Undrain),
	}
}

// changeNodes applies a change to each node of the hostlists in a command's arguments.
func (g *globals) changeNodes(done string, change func(*api.Client, context.Context, string) error) func(*cobra.Command, []string) error {
	return g.changing(func(cmd *cobra.Command, client *api.Client, args []string) error {
		names, err := knownNodes(cmd.Context(), client, args)
		if err != nil {
			return err
		}
		const atOnce = 100 // few enough for one URL and one write
		for i := 0; i < len(names); i += atOnce {
			if err := change(client, cmd.Context(), hostlist.Compress(names[i:min(i+atOnce, len(names))])); err != nil {
				return fmt.Errorf("%w\nnot %s: %s", err, done, hostlist.Brief(names[i:]))
			}
		}
		slices.SortFunc(names, hostlist.Compare)
		return g.print(cmd, map[string][]string{done: names}, func(w io.Writer) { fmt.Fprintln(w, done, hostlist.Compress(names)) })
	})
}

// knownNodes expands hostlists, and refuses them all if one name is not a node's.
// Idle nodes come first, so that no rank moves to a node that is about to be drained.
func knownNodes(ctx context.Context, client *api.Client, hostlists []string) ([]string, error) {
	list, err := hostlist.Parse(strings.Join(hostlists, " "))
	if err == nil && list.Len() == 0 {
		err = errors.New("no node is named: give names, or a hostlist such as 'gpu[01-08]'")
	}
	if err != nil {
		return nil, cli.Usage(err)
	}
	nodes, err := client.BriefNodes(ctx)
	if err != nil {
		return nil, err
	}
	jobsOn := map[string]int{}
	for _, node := range nodes {
		jobsOn[node.Name] += len(node.Jobs)
	}
	var names, unknown []string
	for _, name := range list.Names() {
		if _, known := jobsOn[name]; known {
			names = append(names, name)
		} else {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("there is no node %s, so none was changed: `coordctl nodes` lists them", hostlist.Brief(unknown))
	}
	slices.SortStableFunc(names, func(a, b string) int { return jobsOn[a] - jobsOn[b] })
	return names, nil
}
