package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/rankmap"
	"github.com/rankcoord/rankcoord/cmd/coordctl/internal/show"
	"github.com/rankcoord/rankcoord/cmd/internal/cli"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/jobfile"
)

// splitJobFromFiles takes the first of --check's arguments for the job if
// others follow it, and it is neither a file nor named like one.
func splitJobFromFiles(args []string, offline bool) (job, files []string) {
	first := args[0]
	info, err := os.Stat(first)
	isFile := err == nil && !info.IsDir() || strings.HasSuffix(first, ".json") || jobfile.CheckName("job", first) != nil
	if offline || isFile || len(args) == 1 {
		return nil, args
	}
	return args[:1], args[1:]
}

// checkFiles compares the maps that workers wrote with m. Any difference is a failure.
func (g *globals) checkFiles(cmd *cobra.Command, m *groups.Map, files []string) error {
	differences, differing := []string{}, 0
	for _, file := range files {
		data, err := readInput(cmd, file)
		if err != nil {
			return err
		}
		found, err := rankmap.Check(m, file, data)
		if err != nil {
			return cli.Usage(err)
		}
		if len(found) > 0 {
			differences, differing = append(differences, found...), differing+1
		}
	}
	err := g.print(cmd, map[string]any{"files": len(files), "differences": differences}, func(w io.Writer) {
		for _, difference := range differences {
			fmt.Fprintln(w, cli.Printable(difference))
		}
		if differing == 0 {
			fmt.Fprintf(w, "no differences from the plan in %s\n", show.Count(len(files), "file"))
		}
	})
	if differing > 0 {
		err = errors.Join(err, fmt.Errorf("%s from the plan, in %d of %s", show.Count(len(differences), "difference"), differing, show.Count(len(files), "file")))
	}
	return err
}
