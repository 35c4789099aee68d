// Package show writes coordctl's results for people. Whatever it is given stays
// text: no name, reason or output can move the cursor or break a row.
//
// Its functions ignore write errors, so give them a bufio.Writer and check its Flush.
package show

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"unicode/utf8"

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

func (t *table) write(w io.Writer) { writeRows(w, t.header, slices.Values(t.rows)) }

// writeRows goes through rows twice, to measure them and to write them, and keeps none.
//
// It leaves out a column that is empty in every row, and a table with no rows.
// Any other empty cell is a dash, so that the eye keeps its column.
func writeRows(w io.Writer, header []string, rows iter.Seq[[]string]) {
	const gap = 2
	widths := make([]int, len(header))
	for row := range rows {
		for column, cell := range row {
			widths[column] = max(widths[column], utf8.RuneCountInString(cli.Printable(cell)))
		}
	}
	var columns []int
	for column, title := range header {
		if widths[column] > 0 {
			columns, widths[column] = append(columns, column), max(widths[column], utf8.RuneCountInString(cli.Printable(title)))
		}
	}
	if len(columns) == 0 {
		return
	}
	var line []byte
	write := func(row []string) bool {
		line = line[:0]
		padding := 0
		for _, column := range columns {
			for range padding {
				line = append(line, ' ')
			}
			cell := cmp.Or(cli.Printable(row[column]), "-")
			line, padding = append(line, cell...), widths[column]+gap-utf8.RuneCountInString(cell)
		}
		line = append(line, '\n')
		_, err := w.Write(line)
		return err == nil
	}
	if write(header) {
		rows(write)
	}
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
