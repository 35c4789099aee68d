package supervise

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/rankcoord/rankcoord/internal/install"
	"github.com/rankcoord/rankcoord/launcher/console"
)

// attempt is one generation's files. Workers can run without any of them, so a
// file that cannot be made or written costs a warning and nothing more.
type attempt struct {
	logs *Logs
	// dir holds the log files, and errorDir the error files. Each is "" if there is none.
	dir, errorDir string
	// scratch is errorDir if that must not be kept.
	scratch    string
	files      []*os.File
	duplicates map[Streams]*console.Stream

	warnings *console.Stream
	warned   sync.Once
}

func newAttempt(logs *Logs, generation int64, warnings *console.Stream) *attempt {
	a := &attempt{logs: logs, duplicates: map[Streams]*console.Stream{}, warnings: warnings}
	if logs.folder != "" {
		a.dir = filepath.Join(logs.folder, fmt.Sprintf("attempt_%d", generation-1))
		if os.MkdirAll(a.dir, 0o777) == nil && install.HasRoom(a.dir) {
			a.errorDir = a.dir
			return a
		}
	}
	a.scratch = tempFolder("rankcoord-run-")
	a.errorDir = a.scratch
	return a
}

// tempFolder makes a temporary folder, and returns "" if there is no room for one.
func tempFolder(pattern string) string {
	parent := install.TempDir()
	if !install.HasRoom(parent) {
		return ""
	}
	dir, _ := os.MkdirTemp(parent, pattern)
	return dir
}

// errorFile returns where a worker may record its exception, or "" if it has no such place.
func (a *attempt) errorFile(localRank int) string {
	dir := filepath.Join(a.errorDir, strconv.Itoa(localRank))
	if a.errorDir == "" || os.MkdirAll(dir, 0o777) != nil {
		return ""
	}
	return filepath.Join(dir, "error.json")
}

// create returns a log file, or nil if it cannot be made.
func (a *attempt) create(name ...string) io.WriteCloser {
	if a.dir == "" {
		a.warn("no temporary folder can be written to; name a folder with --log-dir")
		return nil
	}
	path := filepath.Join(a.dir, filepath.Join(name...))
	_ = os.MkdirAll(filepath.Dir(path), 0o777) // Create fails too, and says why
	file, err := os.Create(path)
	if err != nil {
		a.warn(err)
		return nil
	}
	a.files = append(a.files, file)
	return logFile{file, a}
}

// duplicate returns the file that takes the chosen lines of every worker's stream.
func (a *attempt) duplicate(stream Streams) *console.Stream {
	if a.duplicates[stream] == nil {
		var file io.Writer = a.create("filtered_" + stream.name() + ".log")
		if file == nil {
			file = io.Discard
		}
		a.duplicates[stream] = console.NewStream(file)
	}
	return a.duplicates[stream]
}

func (a *attempt) warn(cause any) {
	a.warned.Do(func() { fmt.Fprintf(a.warnings.Writer(), "some output is missing from the log files: %v\n", cause) })
}

func (a *attempt) close() {
	for _, file := range a.files {
		file.Close()
	}
}

// logFile is a sink that never fails.
type logFile struct {
	file    *os.File
	attempt *attempt
}

func (f logFile) Write(p []byte) (int, error) {
	if _, err := f.file.Write(p); err != nil {
		f.attempt.warn(err)
	}
	return len(p), nil
}

// Close leaves the file to the attempt that made it.
func (logFile) Close() error { return nil }
