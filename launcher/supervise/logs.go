package supervise

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/api"
)

// Streams is a set of a worker's output streams, numbered as torchrun does.
type Streams int

// The streams.
const (
	Stdout Streams = 1 << iota
	Stderr
)

func (s Streams) name() string {
	if s == Stdout {
		return "stdout"
	}
	return "stderr"
}

// Selection chooses streams, for every worker or by local rank.
type Selection struct {
	All    Streams
	ByRank map[int]Streams
}

func (s Selection) has(localRank int, stream Streams) bool {
	return (s.All|s.ByRank[localRank])&stream != 0
}

func (s Selection) empty() bool { return s.All == 0 && len(s.ByRank) == 0 }

// Logs says where the workers' output goes. The zero Logs shows all of it as it is.
type Logs struct {
	// Dir is where this run's folder is made; os.DevNull means nowhere.
	Dir string
	// Redirects go to files. Tee goes to files and, behind Prefix, to the console.
	Redirects, Tee Selection
	// Prefix may hold ${role_name}, ${rank} and ${local_rank}.
	Prefix string
	// Role, if empty, is the assignment's.
	Role string
	// Shown, unless empty, lists the only local ranks that reach the console.
	Shown []int
	// Duplicate lists texts. A line of Tee that holds one is copied to a shared file.
	Duplicate map[Streams][]string
	// Recent, if set, keeps the end of each worker's output, wherever that goes.
	Recent *Recent

	folder string
}

// Create makes this run's folder, whose name starts with job, and returns its
// path. It returns "" when no files were asked for, and when Dir names no place
// for them and there is no room in any temporary folder.
func (l *Logs) Create(job string) (string, error) {
	switch {
	case !l.wanted():
	case l.Dir == "":
		l.folder = tempFolder(job + "_")
	default:
		// Workers may change their directory before they write their error file.
		parent, err := filepath.Abs(l.Dir)
		if err == nil {
			err = os.MkdirAll(parent, 0o777)
		}
		if err == nil {
			l.folder, err = os.MkdirTemp(parent, job+"_")
		}
		if err != nil {
			return "", fmt.Errorf("make a folder for the workers' logs: %w; name another with --log-dir", err)
		}
	}
	return l.folder, nil
}

func (l *Logs) wanted() bool {
	return l.Dir != os.DevNull && (l.Dir != "" || !l.Redirects.empty() || !l.Tee.empty())
}

// Tidy removes this run's folder if no worker ever ran.
func (l *Logs) Tidy() {
	if l.folder != "" {
		_ = os.Remove(l.folder) // fails when it is not empty
	}
}

// capture returns a pipe that takes one stream of a worker wherever it should go.
func (s *Supervisor) capture(a api.Assignment, stream Streams, files *attempt) (*pipe, error) {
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

func (l *Logs) prefix(a api.Assignment) string {
	role := cmp.Or(l.Role, a.Env["ROLE_NAME"])
	if l.Prefix == "" {
		return fmt.Sprintf("[%s%d]:", role, a.LocalRank)
	}
	var pairs []string
	for name, value := range map[string]any{"role_name": role, "rank": a.Rank, "local_rank": a.LocalRank} {
		pairs = append(pairs, "${"+name+"}", fmt.Sprint(value), "$"+name, fmt.Sprint(value))
	}
	return strings.NewReplacer(pairs...).Replace(l.Prefix)
}
