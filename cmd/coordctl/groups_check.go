package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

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
	// There may be a file for each of a job's ranks, and each lists all of them.
	found, errs := make([][]string, len(files)), make([]error, len(files))
	var checkers errgroup.Group
	checkers.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i, file := range files {
		checkers.Go(func() error {
			found[i], errs[i] = checkFile(cmd, m, file)
			return nil
		})
	}
	_ = checkers.Wait() // the error to report is the first file's, not the earliest
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	differences, differing := []string{}, 0
	for _, inFile := range found {
		if len(inFile) > 0 {
			differences, differing = append(differences, inFile...), differing+1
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

func checkFile(cmd *cobra.Command, m *groups.Map, file string) (differences []string, err error) {
	data, err := readInput(cmd, file)
	if err != nil {
		return nil, err
	}
	differences, err = rankmap.Check(m, file, data)
	return differences, cli.Usage(err)
}
