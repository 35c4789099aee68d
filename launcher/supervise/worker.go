package supervise

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/proctree"
)

const (
	// maxOutput is as much of a failure's text as the coordinator keeps.
	maxOutput = 8 << 10
	// lastLines is how many lines stand in for a traceback.
	lastLines = 20
	// catchUpLimit keeps a console that nobody reads from hiding a failure.
	catchUpLimit = time.Second
)

// worker is what is needed to explain one process's end.
type worker struct {
	generation     int64
	rank           int
	errorFile      string
	stdout, stderr *pipe
}

func (w *worker) describe(exit proctree.Exit) api.Exit {
	report := api.Exit{Generation: w.generation, Rank: w.rank, Status: exit.Status, Signal: exit.Signal}
	if exit.Status == 0 {
		return report
	}
	limit := time.After(catchUpLimit)
	if w.stderr.catchUp(limit) {
		w.stdout.catchUp(limit)
	}
	text := cmp.Or(exit.Trouble, readErrorFile(w.errorFile), lastWords(w.stderr.recent()), lastWords(w.stdout.recent()))
	report.Output = strings.ToValidUTF8(text[max(0, len(text)-maxOutput):], "?")
	return report
}

// readErrorFile returns the traceback that PyTorch's @record left, if any.
func readErrorFile(name string) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	var record struct{ Message json.RawMessage }
	if json.NewDecoder(io.LimitReader(file, api.MaxBodyBytes)).Decode(&record) != nil {
		return ""
	}
	var plain string
	if json.Unmarshal(record.Message, &plain) == nil {
		return plain
	}
	var exception struct {
		Message   string
		ExtraInfo struct {
			Callstack string `json:"py_callstack"`
		}
	}
	_ = json.Unmarshal(record.Message, &exception) // what was understood is enough
	return strings.TrimSpace(cmp.Or(exception.ExtraInfo.Callstack, exception.Message))
}

// lastWords returns the last lines of output, and more if they would cut a
// Python traceback short. Of a line that was redrawn it keeps what was seen last.
func lastWords(output string) string {
	lines := strings.Split(strings.TrimRight(output, " \t\r\n"), "\n")
	first, traceback := max(0, len(lines)-lastLines), len(lines)
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
		if strings.Contains(line, "Traceback (most recent call last)") {
			traceback = i
		}
	}
	return strings.Join(lines[min(first, traceback):], "\n")
}
