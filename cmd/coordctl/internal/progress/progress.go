// Package progress shows what a command is waiting for.
package progress

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
)

// Line is one line of news. On a terminal it is rewritten in place; anywhere
// else each change is a line of its own.
type Line struct {
	w io.Writer
	// width returns the terminal's columns, or 0 if the line cannot be rewritten.
	width func() int
	text  string
	rows  int // that the text takes up on a terminal
}

// New returns a Line on w, which shows nothing until it is set.
func New(w io.Writer) *Line {
	return &Line{w: w, width: func() int { return columnsOf(w) }}
}

func columnsOf(w io.Writer) int {
	// A Windows console takes escape sequences only once it has been told to.
	if file, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" && runtime.GOOS != "windows" {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil {
			return columns
		}
	}
	return 0
}

// Set shows text, unless the line says that already.
func (l *Line) Set(text string) {
	text = cli.Printable(strings.ReplaceAll(text, "\n", "; "))
	if text == l.text {
		return
	}
	l.Clear()
	l.text = text
	fmt.Fprintln(l.w, text)
	// A long reason wraps rather than being cut, since its end names who is missing.
	if width := l.width(); width > 0 {
		l.rows = (len([]rune(text)) + width - 1) / width
	}
}

// Clear takes the line off a terminal, and lets Set repeat its text.
func (l *Line) Clear() {
	if l.rows > 0 {
		fmt.Fprintf(l.w, "\r\x1b[%dA\x1b[J", l.rows)
	}
	l.text, l.rows = "", 0
}
