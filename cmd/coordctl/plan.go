package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/coordinator"
	"github.com/rankcoord/rankcoord/groups"
)

func newPlanCommand(g *globals) *cobra.Command {
	var saved string
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Show where a job's ranks would go, without submitting it",
		Long: `Show where a job's ranks would go and how its groups would sit on the network,
beside what taking the nodes in the order of their names would give. Nothing changes.`,
		Example: `  coordctl plan job.yaml
  coordctl nodes -o json > saved.json; coordctl plan job.yaml --nodes saved.json`,
		Args:        takes(cobra.ExactArgs(1)),
		Annotations: map[string]string{typedOnly: ""},
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, err := readJob(args[0])
			if err != nil {
				return err
			}
			nodes, err := g.nodesFor(cmd, saved)
			if err != nil {
				return err
			}
			preview, err := coordinator.Preview(spec, nodes)
			if err != nil {
				return err
			}
			layout, err := groups.New(spec.Layout, preview.Plan.WorldSize)
			if err != nil {
				return err
			}
			return g.print(cmd, preview, func(w io.Writer) { show.Preview(w, preview, layout) })
		},
	}
	cmd.Flags().StringVar(&saved, "nodes", "", "plan with no cluster, on the nodes in a `FILE` from 'coordctl nodes -o json'")
	return cmd
}

// nodesFor returns the nodes in the file saved, or the cluster's if none is named.
func (g *globals) nodesFor(cmd *cobra.Command, saved string) (nodes []api.Node, err error) {
	if saved == "" {
		err = g.withClient(func(client *api.Client) error {
			nodes, err = client.Nodes(cmd.Context())
			return err
		})
		return nodes, err
	}
	data, err := readInput(cmd, saved)
	if err != nil {
		return nil, err
	}
	var list struct{ Nodes []api.Node }
	if err = json.Unmarshal(data, &list); err == nil && list.Nodes == nil {
		err = errors.New(`it has no "nodes"`)
	}
	if err != nil {
		return nil, cli.Usage(fmt.Errorf("%s is not what `coordctl nodes -o json` prints: %w", saved, err))
	}
	return list.Nodes, nil
}
