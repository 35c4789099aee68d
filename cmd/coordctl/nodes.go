package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
)

// nodeList is what `nodes -o json` prints, and `plan --nodes` reads.
type nodeList struct {
	Nodes []api.Node `json:"nodes"`
}

func newNodesCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "nodes",
		Short:             "List the nodes and their devices",
		Args:              takes(cobra.NoArgs),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: g.aboutCluster(func(cmd *cobra.Command, client *api.Client, _ []string) error {
			nodes, err := client.Nodes(cmd.Context())
			if err != nil {
				return err
			}
			if len(nodes) == 0 && g.output == formatTable {
				notef(cmd, "there are no nodes: start coord-agent on each")
			}
			return g.print(cmd, nodeList{nodes}, func(w io.Writer) { show.Nodes(w, nodes) })
		}),
	}
}
