// Package show writes coordctl's results for people. Whatever it is given stays
// text: no name, reason or output can move the cursor or break a row.
//
// Its functions ignore write errors, so give them a bufio.Writer and check its Flush.
package show

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
)

// table is rows of cells under a header.
type table struct {
	header []string
	rows   [][]string
}

func newTable(header ...string) *table { return &table{header: header} }

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = fmt.Sprint(cell)
	}
	t.rows = append(t.rows, row)
}

// write leaves out a column that is empty in every row, and a table with no rows.
// Any other empty cell is a dash, so that the eye keeps its column.
func (t *table) write(w io.Writer) {
	if len(t.rows) == 0 {
		return
	}
	var columns []int
	for column := range t.header {
		if slices.ContainsFunc(t.rows, func(row []string) bool { return row[column] != "" }) {
			columns = append(columns, column)
		}
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	cells := make([]string, len(columns))
	for _, row := range slices.Concat([][]string{t.header}, t.rows) {
		for i, column := range columns {
			if cells[i] = cli.Printable(row[column]); cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	aligned.Flush()
}

// field writes values one under another beside a label, and nothing if all are empty.
func field(w io.Writer, label string, values ...string) {
	label += ":"
	for _, value := range values {
		if value != "" {
			linef(w, "%-12s %s", label, value)
			label = ""
		}
	}
}

func linef(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, cli.Printable(fmt.Sprintf(format, args...)))
}
