// Package console lets many writers share standard output and standard error
// without one's text ever landing inside another's line, and without any of
// them waiting for a reader that has stalled.
package console

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// Stream is one destination for many Writers.
type Stream struct {
	out    io.Writer
	cursor *cursor
	// queue is nil if writes go straight to out.
	queue *queue
}

// cursor is where the last write left off.
type cursor struct {
	mu sync.Mutex
	// open is the writer whose last text did not end in a newline.
	open *Writer
	// returned is whether that text ended in a carriage return.
	returned bool
}

// NewStream returns a Stream that writes straight to out.
func NewStream(out io.Writer) *Stream { return &Stream{out: out, cursor: new(cursor)} }

// NewPair returns the Streams for a standard output and a standard error. If
// both lead to one place they take turns; if not, neither can block the other.
// Writes to them never wait, so the program must call Flush before it exits.
func NewPair(stdout, stderr io.Writer) (out, errs *Stream) {
	out, errs = NewStream(stdout), NewStream(stderr)
	out.queue, errs.queue = newQueue(), newQueue()
	if os.SameFile(stat(stdout), stat(stderr)) {
		errs.cursor, errs.queue = out.cursor, out.queue
	}
	return out, errs
}

// stat returns nil for anything but an open file.
func stat(w io.Writer) os.FileInfo {
	if file, ok := w.(*os.File); ok {
		info, _ := file.Stat()
		return info
	}
	return nil
}

// Terminal returns the terminal that s leads to, or nil if it leads elsewhere.
func (s *Stream) Terminal() *os.File {
	if file, ok := s.out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// Watched reports whether a person may be reading s as it is written: on a
// terminal, or through a program such as tee, ssh or an editor while they can answer.
func (s *Stream) Watched() bool {
	info := stat(s.out)
	return s.Terminal() != nil || info != nil && !info.Mode().IsRegular() && interactive(os.Stdin)
}

// interactive reports whether what is read from in may be typed later, unlike a file's text or /dev/null.
func interactive(in *os.File) bool {
	info := stat(in)
	return term.IsTerminal(int(in.Fd())) || info != nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}
