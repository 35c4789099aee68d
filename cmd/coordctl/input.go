package main

import (
	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/document"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// largestInput leaves room for the nodes, or one rank's groups, of the largest job.
const largestInput = 512 << 20

// readInput returns the text of a file that a program wrote, or of standard input if path is "-".
func readInput(cmd *cobra.Command, path string) (data []byte, err error) {
	if path == "-" {
		data, err = trust.ReadAll("standard input", cmd.InOrStdin(), largestInput)
	} else {
		data, err = trust.ReadFile(path, largestInput)
	}
	if err != nil {
		return nil, cli.Usage(err)
	}
	text, err := document.Text(path, data)
	return []byte(text), err
}
