package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// largestInput leaves room for the nodes, or one rank's groups, of the largest job.
const largestInput = 512 << 20

// readInput reads a file that a program wrote, or standard input if path is "-".
func readInput(cmd *cobra.Command, path string) ([]byte, error) {
	source := cmd.InOrStdin()
	if path != "-" {
		file, err := trust.Open(path)
		if err != nil {
			return nil, cli.Usage(err)
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, largestInput+1))
	if len(data) > largestInput {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", path, largestInput>>20)
	}
	return data, cli.Usage(err)
}
