package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
)

// format is the value of --output.
type format string

const (
	formatTable format = "table"
	formatJSON  format = "json"
)

func (f *format) Set(text string) error {
	chosen := format(strings.ToLower(text))
	if chosen != formatTable && chosen != formatJSON {
		return errors.New("it must be table or json")
	}
	*f = chosen
	return nil
}

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

// print writes a command's result to stdout: as JSON, or as forPeople has it.
func (g *globals) print(cmd *cobra.Command, result any, forPeople func(io.Writer)) error {
	if g.output == formatJSON {
		encoder := newEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	return printText(cmd, forPeople)
}

// printText lets write ignore errors: the buffer keeps the first for Flush.
func printText(cmd *cobra.Command, write func(io.Writer)) error {
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	write(out)
	return out.Flush()
}

// collectSooner is for a command that keeps a little of each of a cluster's nodes. At the most
// nodes that is about 90 MB, to which the garbage collector would let as much garbage be added.
func collectSooner() { debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 128<<20)) }

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// notef writes a line that is not part of the result to stderr.
func notef(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), cli.Printable(fmt.Sprintf(format, args...)))
}
