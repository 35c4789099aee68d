package supervise

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/console"
)

// capture returns a pipe that takes one stream of a worker wherever it should go.
func (s *Starter) capture(a api.Assignment, stream Streams, files *attempt) (*pipe, error) {
	screen := s.screen(stream)
	if s.Direct {
		w := screen.Writer()
		w.Eager = true
		return newPipe([]io.WriteCloser{verbatim{w}}, screen)
	}
	var (
		logs       = files.logs
		teed       = logs.Tee.has(a.LocalRank, stream)
		redirected = logs.Redirects.has(a.LocalRank, stream)
		sinks      []io.WriteCloser
	)
	if (teed || redirected) && logs.wanted() {
		if file := files.create(strconv.Itoa(a.LocalRank), stream.name()+".log"); file != nil {
			sinks = append(sinks, file)
		} else {
			redirected = false // the console is better than nowhere
		}
	}
	if redirected && !teed || !logs.shows(a.LocalRank) {
		return newPipe(logs.Recent.tap(a, sinks), nil)
	}
	w := screen.Writer()
	if w.Prompts = screen.Watched(); teed {
		w.Prefix = logs.prefix(a)
	}
	if texts := logs.Duplicate[stream]; teed && len(sinks) > 0 && len(texts) > 0 {
		chosen := files.duplicate(stream).Writer()
		chosen.Prefix = w.Prefix
		chosen.Keep = func(line []byte) bool {
			return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(line, []byte(text)) })
		}
		sinks = append(sinks, chosen)
	}
	return newTerminal(logs.Recent.tap(a, append(sinks, w)), screen, s.terminalOf(a, stream))
}

// verbatim is a sink that adds no newline at the end.
type verbatim struct{ io.Writer }

func (verbatim) Close() error { return nil }

// terminalOf returns the terminal to which a worker's stream goes. It is nil
// if that goes elsewhere, or to a log file too, which should have no colours.
func (s *Starter) terminalOf(a api.Assignment, stream Streams) *os.File {
	logs := cmp.Or(s.Logs, new(Logs))
	if logs.Tee.has(a.LocalRank, stream) || logs.Redirects.has(a.LocalRank, stream) || !logs.shows(a.LocalRank) {
		return nil
	}
	return s.screen(stream).Terminal()
}

func (s *Starter) screen(stream Streams) *console.Stream {
	if stream == Stdout {
		return s.Stdout
	}
	return s.Stderr
}
