package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
)

func newNodesCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "nodes",
		Short:             "List the nodes and their devices",
		Args:              takes(cobra.NoArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: g.aboutCluster(func(cmd *cobra.Command, client *api.Client, _ []string) error {
			if g.output == formatJSON {
				return client.StreamNodes(cmd.Context(), func(nodes io.Reader) error { return show.JSON(cmd.OutOrStdout(), nodes, nil) })
			}
			collectSooner()
			nodes, err := show.FetchNodes(cmd.Context(), client)
			if err != nil {
				return err
			}
			if len(nodes) == 0 {
				notef(cmd, "there are no nodes: start coord-agent on each")
			}
			return printText(cmd, func(w io.Writer) { show.Nodes(w, nodes) })
		}),
	}
}
