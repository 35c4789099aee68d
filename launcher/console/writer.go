package console

import (
	"bytes"
	"slices"
	"time"
)

const (
	// maxLine bounds the memory that one unfinished line can take. A longer line is
	// written in pieces, and broken only if another writer comes in between.
	maxLine = 4 << 20
	// promptAfter is how long a line must stay unfinished to be taken for a prompt.
	// It is too short to notice, and longer than the gap between the writes of one print.
	promptAfter = 100 * time.Millisecond
)

// Writer holds text back until its line ends. A carriage return counts as an
// end, so that progress bars move. A Writer is for one goroutine at a time.
type Writer struct {
	// Prefix goes before each line.
	Prefix string
	// Eager writes unfinished lines at once.
	Eager bool
	// Prompts shows a line that stays unfinished, and from then on what is added
	// to it. If another writer comes in between, the line is repeated whole when it ends.
	Prompts bool
	// Keep, if set, chooses the lines that are written.
	Keep func(line []byte) bool

	stream *Stream
	// The rest is guarded by the cursor's lock, because of timer.
	timer *time.Timer
	// shown and pending are the parts of the unfinished line that have and have not been written.
	shown, pending []byte
	// broken is set if shown is no longer in one piece at the cursor.
	broken bool
	// bar is set if the line has had a carriage return, and so is being redrawn.
	bar bool
}

// Writer returns a new Writer on s. Set its fields before the first Write.
func (s *Stream) Writer() *Writer { return &Writer{stream: s} }

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (int, error) {
	c := w.stream.cursor
	c.mu.Lock()
	defer c.mu.Unlock()

	end := bytes.LastIndexAny(p, "\r\n") + 1
	echoing := w.Prompts && end == 0 && c.open == w && len(w.shown) > 0
	if w.Eager || echoing || len(w.pending)+len(p)-end >= maxLine {
		end = len(p)
	}
	if end > 0 {
		if err := w.flush(p[:end]); err != nil {
			return 0, err
		}
	}
	w.pending = append(w.pending, p[end:]...)
	if w.Prompts && len(w.pending) > 0 && w.timer == nil {
		w.awaitEnd()
	}
	return len(p), nil
}

// awaitEnd shows what is pending unless its line ends soon.
func (w *Writer) awaitEnd() {
	var timer *time.Timer
	timer = time.AfterFunc(promptAfter, func() {
		w.stream.cursor.mu.Lock()
		defer w.stream.cursor.mu.Unlock()
		if w.timer == timer {
			_ = w.flush(nil) // the next Write fails too
		}
	})
	w.timer = timer
}

// Close writes what is left, and ends its line.
func (w *Writer) Close() error {
	c := w.stream.cursor
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open != w && len(w.pending) == 0 {
		return nil
	}
	return w.flush([]byte{'\n'})
}

// flush writes what is pending, and text after it.
func (w *Writer) flush(text []byte) error {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if len(w.pending) > 0 {
		text, w.pending = append(w.pending, text...), nil
	}
	if !w.Prompts {
		return w.emit(text, false)
	}

	w.broken = len(w.shown) > 0 && (w.broken || w.stream.cursor.open != w)
	if !bytes.ContainsAny(text, "\r\n") && len(w.shown) < maxLine {
		w.shown = append(w.shown, text...)
		return w.emit(text, false)
	}
	// A line that ends in a carriage return is about to be drawn again anyway.
	repeat := w.broken && bytes.HasSuffix(firstLine(text), []byte{'\n'})
	if repeat {
		text = slices.Concat(w.shown, text)
	}
	w.shown, w.broken = nil, false
	return w.emit(text, repeat)
}

// emit sends text to the stream in one write. The text continues the line at the cursor if
// that is w's own and anew is false. Otherwise it starts a line.
func (w *Writer) emit(text []byte, anew bool) error {
	c := w.stream.cursor
	goesOn := c.open == w && !anew
	if i := bytes.LastIndexAny(text, "\r\n"); i >= 0 {
		w.bar = text[i] == '\r'
	}
	text = w.dress(text, !goesOn || c.returned && text[0] != '\n')
	if len(text) == 0 {
		return nil
	}
	switch {
	case c.open == nil || goesOn:
	case !c.open.bar || !w.bar || bytes.IndexByte(text, '\n') >= 0:
		text = append([]byte{'\n'}, text...)
	case !c.returned: // progress bars may draw over each other
		text = append([]byte{'\r'}, text...)
	}
	last := text[len(text)-1]
	if c.open, c.returned = w, last == '\r'; last == '\n' {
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
