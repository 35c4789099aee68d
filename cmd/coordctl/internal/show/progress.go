package show

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"github.com/rankcoord/rankcoord/cmd/internal/cli"
)

// Progress is one line that says what a command is waiting for. On a terminal it is rewritten in place; anywhere
// else each change is a line of its own.
type Progress struct {
	w io.Writer
	// width returns the terminal's columns, or 0 if the line cannot be rewritten.
	width func() int
	text  string
	rows  int // that the text takes up on a terminal
}

// NewProgress returns a Progress on w, which shows nothing until it is set.
func NewProgress(w io.Writer) *Progress {
	return &Progress{w: w, width: func() int { return columnsOf(w) }}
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
func (p *Progress) Set(text string) {
	text = cli.Printable(strings.ReplaceAll(text, "\n", "; "))
	if text == p.text {
		return
	}
	p.Clear()
	p.text = text
	fmt.Fprintln(p.w, text)
	// A long reason wraps rather than being cut, since its end names who is missing.
	if width := p.width(); width > 0 {
		p.rows = (len([]rune(text)) + width - 1) / width
	}
}

// Clear takes the line off a terminal, and lets Set repeat its text.
func (p *Progress) Clear() {
	if p.rows > 0 {
		fmt.Fprintf(p.w, "\r\x1b[%dA\x1b[J", p.rows)
	}
	p.text, p.rows = "", 0
}
