package supervise

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/console"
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
	Role   string
	// Shown, unless empty, lists the only local ranks that reach the console.
	Shown []int
	// Duplicate lists texts. A line of Tee that holds one is copied to a shared file.
	Duplicate map[Streams][]string

	folder string
}

// Create makes this run's folder, whose name starts with job, and returns its
// path. It makes none, and returns "", when no files were asked for.
func (l *Logs) Create(job string) (string, error) {
	if l.Dir == os.DevNull || l.Dir == "" && l.Redirects.empty() && l.Tee.empty() {
		return "", nil
	}
	parent := l.Dir
	if parent == "" {
		parent = os.TempDir()
	}
	// Workers may change their directory before they write their error file.
	parent, err := filepath.Abs(parent)
	if err == nil {
		err = os.MkdirAll(parent, 0o777)
	}
	if err == nil {
		l.folder, err = os.MkdirTemp(parent, job+"_")
	}
	if err != nil {
		return "", fmt.Errorf("make a folder for the workers' logs: %w; name another with --log-dir", err)
	}
	return l.folder, nil
}

// Tidy removes this run's folder if no worker ever ran.
func (l *Logs) Tidy() {
	if l.folder != "" {
		_ = os.Remove(l.folder) // fails when it is not empty
	}
}

// attempt is one generation's files.
type attempt struct {
	dir string
	// scratch is dir if that holds only error files, and must not be kept.
	scratch    string
	files      []*os.File
	duplicates map[Streams]*console.Stream
}

func (l *Logs) attempt(generation int64) (*attempt, error) {
	if l.folder == "" {
		dir, err := os.MkdirTemp("", "rankcoord-run-")
		if err != nil {
			return nil, fmt.Errorf("make a folder for the workers' error files: %w; set TMPDIR or --log-dir", err)
		}
		return &attempt{dir: dir, scratch: dir}, nil
	}
	dir := filepath.Join(l.folder, fmt.Sprintf("attempt_%d", generation-1))
	return &attempt{dir: dir, duplicates: map[Streams]*console.Stream{}}, nil
}

func (a *attempt) errorFile(localRank int) (string, error) {
	dir := filepath.Join(a.dir, strconv.Itoa(localRank))
	return filepath.Join(dir, "error.json"), os.MkdirAll(dir, 0o777)
}

func (a *attempt) create(name ...string) (*os.File, error) {
	file, err := os.Create(filepath.Join(a.dir, filepath.Join(name...)))
	if err == nil {
		a.files = append(a.files, file)
	}
	return file, err
}

// duplicate returns the file that takes the chosen lines of every worker's stream.
func (a *attempt) duplicate(stream Streams) (*console.Stream, error) {
	if a.duplicates[stream] == nil {
		file, err := a.create("filtered_" + stream.name() + ".log")
		if err != nil {
			return nil, err
		}
		a.duplicates[stream] = console.NewStream(file)
	}
	return a.duplicates[stream], nil
}

func (a *attempt) close() {
	for _, file := range a.files {
		file.Close()
	}
}

// capture returns a pipe that takes one stream of a worker wherever it should
// go, and the end to give to the worker.
func (s *Supervisor) capture(a api.Assignment, stream Streams, files *attempt) (*pipe, *os.File, error) {
	var (
		logs       = s.Logs
		teed       = logs.Tee.has(a.LocalRank, stream)
		redirected = logs.Redirects.has(a.LocalRank, stream)
		shown      = (teed || !redirected) && (len(logs.Shown) == 0 || slices.Contains(logs.Shown, a.LocalRank))
		keepsFiles = files.scratch == ""
		sinks      []io.WriteCloser
	)
	if keepsFiles && (teed || redirected) {
		file, err := files.create(strconv.Itoa(a.LocalRank), stream.name()+".log")
		if err != nil {
			return nil, nil, err
		}
		sinks = append(sinks, &logFile{file: file, warnings: s.Stderr})
	}
	if shown {
		w := map[Streams]*console.Stream{Stdout: s.Stdout, Stderr: s.Stderr}[stream].Writer()
		w.Eager = s.Interactive && (a.LocalWorldSize == 1 || len(logs.Shown) == 1)
		if teed {
			w.Prefix = logs.prefix(a)
		}
		sinks = append(sinks, w)
	}
	if texts := logs.Duplicate[stream]; keepsFiles && teed && shown && len(texts) > 0 {
		shared, err := files.duplicate(stream)
		if err != nil {
			return nil, nil, err
		}
		w := shared.Writer()
		w.Prefix = logs.prefix(a)
		w.Keep = func(line []byte) bool {
			return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(line, []byte(text)) })
		}
		sinks = append(sinks, w)
	}
	return newPipe(sinks)
}

func (l *Logs) prefix(a api.Assignment) string {
	if l.Prefix == "" {
		return fmt.Sprintf("[%s%d]:", l.Role, a.LocalRank)
	}
	var pairs []string
	for name, value := range map[string]any{"role_name": l.Role, "rank": a.Rank, "local_rank": a.LocalRank} {
		pairs = append(pairs, "${"+name+"}", fmt.Sprint(value), "$"+name, fmt.Sprint(value))
	}
	return strings.NewReplacer(pairs...).Replace(l.Prefix)
}

// logFile is a sink that never fails: a full disk loses the log, and not the job.
type logFile struct {
	file     *os.File
	warnings *console.Stream
	warned   bool
}

func (f *logFile) Write(p []byte) (int, error) {
	if _, err := f.file.Write(p); err != nil && !f.warned {
		f.warned = true
		fmt.Fprintf(f.warnings.Writer(), "some output is missing from %q: %v\n", f.file.Name(), errors.Unwrap(err))
	}
	return len(p), nil
}

// Close leaves the file to the attempt that made it.
func (f *logFile) Close() error { return nil }
