// Package console lets many writers share standard output and standard error
// without one's text ever landing inside another's line, and without any of
// them waiting for a reader that has stalled.
package console

import (
	"bytes"
	"io"
	"os"
	"sync"
)

// maxLine bounds the memory that one unfinished line can take. A longer line is
// written in pieces, and broken only if another writer comes in between.
const maxLine = 4 << 20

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
	// redrawing is whether that text ended in a carriage return.
	redrawing bool
}

// NewStream returns a Stream that writes straight to out.
func NewStream(out io.Writer) *Stream { return &Stream{out: out, cursor: new(cursor)} }

// NewPair returns the Streams for a standard output and a standard error. If
// both lead to one place they take turns; if not, neither can block the other.
// Writes to them never wait, so the program must call Flush before it exits.
func NewPair(stdout, stderr io.Writer) (out, errs *Stream) {
	out, errs = NewStream(stdout), NewStream(stderr)
	out.queue, errs.queue = newQueue(), newQueue()
	if sameFile(stdout, stderr) {
		errs.cursor, errs.queue = out.cursor, out.queue
	}
	return out, errs
}

func sameFile(a, b io.Writer) bool {
	stat := func(w io.Writer) os.FileInfo {
		if file, ok := w.(*os.File); ok {
			info, _ := file.Stat()
			return info
		}
		return nil
	}
	return os.SameFile(stat(a), stat(b))
}

// Writer holds text back until its line ends. A carriage return counts as an
// end, so that progress bars move. A Writer is for one goroutine at a time.
type Writer struct {
	// Prefix goes before each line.
	Prefix string
	// Eager writes unfinished lines at once, so that a prompt can be seen.
	Eager bool
	// Keep, if set, chooses the lines that are written.
	Keep func(line []byte) bool

	stream  *Stream
	pending []byte
}

// Writer returns a new Writer on s. Set its fields before the first Write.
func (s *Stream) Writer() *Writer { return &Writer{stream: s} }

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (int, error) {
	end := bytes.LastIndexAny(p, "\r\n") + 1
	if w.Eager || len(w.pending)+len(p)-end >= maxLine {
		end = len(p)
	}
	if end > 0 {
		text := p[:end]
		if len(w.pending) > 0 {
			text, w.pending = append(w.pending, text...), nil
		}
		if err := w.emit(text); err != nil {
			return 0, err
		}
	}
	w.pending = append(w.pending, p[end:]...)
	return len(p), nil
}

// Close writes what is left, and ends its line.
func (w *Writer) Close() error {
	c := w.stream.cursor
	c.mu.Lock()
	open := c.open == w
	c.mu.Unlock()
	if !open && len(w.pending) == 0 {
		return nil
	}
	_, err := w.Write([]byte{'\n'})
	return err
}

// emit sends text to the stream in one write.
func (w *Writer) emit(text []byte) error {
	c := w.stream.cursor
	c.mu.Lock()
	defer c.mu.Unlock()

	text = w.dress(text, c.open != w || c.redrawing && text[0] != '\n')
	if len(text) == 0 {
		return nil
	}
	last := text[len(text)-1]
	// Progress bars may draw over each other; anything else starts its own line.
	if c.open != nil && c.open != w && (!c.redrawing || last != '\r') {
		text = append([]byte{'\n'}, text...)
	}
	c.open, c.redrawing = w, last == '\r'
	if last == '\n' {
		c.open = nil
	}
	if q := w.stream.queue; q != nil {
		return q.add(w.stream.out, text)
	}
	_, err := w.stream.out.Write(text)
	return err
}

// dress applies Keep and Prefix to text, which starts a line if fresh is set.
func (w *Writer) dress(text []byte, fresh bool) []byte {
	if w.Prefix == "" && w.Keep == nil {
		return text
	}
	var dressed []byte
	for len(text) > 0 {
		line := firstLine(text)
		if w.Keep == nil || w.Keep(line) {
			if fresh {
				dressed = append(dressed, w.Prefix...)
			}
			dressed = append(dressed, line...)
		}
		text, fresh = text[len(line):], true
	}
	return dressed
}

// firstLine returns text up to and including its first "\n", "\r\n" or "\r".
func firstLine(text []byte) []byte {
	i := bytes.IndexAny(text, "\r\n")
	switch {
	case i < 0:
		return text
	case bytes.HasPrefix(text[i:], []byte("\r\n")):
		return text[:i+2]
	default:
		return text[:i+1]
	}
}
