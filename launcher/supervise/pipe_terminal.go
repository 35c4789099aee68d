package supervise

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/console"
)

// newTerminal is newPipe, but the worker sees a terminal of the given one's size, unless that is nil.
func newTerminal(sinks []io.WriteCloser, screen *console.Stream, terminal *os.File) (*pipe, error) {
	if terminal == nil {
		return newPipe(sinks, screen)
	}
	reader, writer, err := openTerminal()
	if err != nil {
		return newPipe(sinks, screen) // the worker loses only its colours
	}
	p := startPipe(reader, writer, sinks, screen)
	followSize(terminal, reader, p.done)
	return p, nil
}

// terminalOf returns the terminal to which a worker's stream goes. It is nil
// if that goes elsewhere, or to a log file too, which should have no colours.
func (s *Supervisor) terminalOf(a api.Assignment, stream Streams) *os.File {
	logs := cmp.Or(s.Logs, new(Logs))
	if logs.Tee.has(a.LocalRank, stream) || logs.Redirects.has(a.LocalRank, stream) || !logs.shows(a.LocalRank) {
		return nil
	}
	return s.screen(stream).Terminal()
}

func (s *Supervisor) screen(stream Streams) *console.Stream {
	if stream == Stdout {
		return s.Stdout
	}
	return s.Stderr
}

func (l *Logs) shows(localRank int) bool {
	return len(l.Shown) == 0 || slices.Contains(l.Shown, localRank)
}
