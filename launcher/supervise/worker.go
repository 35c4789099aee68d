package supervise

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/launcher/proctree"
)

// catchUpLimit keeps a log file that cannot be written from hiding a failure.
const catchUpLimit = time.Second

// worker is what is needed to explain one process's end.
type worker struct {
	generation     int64
	rank           int
	errorFile      string
	stdout, stderr *pipe
	// failing is the report of an error that had come to light when the worker was stopped.
	failing atomic.Pointer[api.Exit]
}

// describe returns the report of a worker's end, or nil if it was merely stopped.
func (w *worker) describe(exit proctree.Exit, memory *oomWatch) *api.Exit {
	if exit.Stopped {
		return w.failing.Load()
	}
	report := &api.Exit{Generation: w.generation, Rank: w.rank, Status: exit.Status, Signal: exit.Signal}
	if exit.Status == 0 {
		return report
	}
	if exit.Trouble != "" {
		report.Output, report.Time = exit.Trouble, time.Now()
		return report
	}
	ctx, cancel := context.WithTimeout(context.Background(), catchUpLimit)
	defer cancel()
	w.gather(ctx).explain(report)
	// A wrapping shell gives this status too, when the program under it is killed.
	report.OutOfMemory = exit.Status == 128+int(syscall.SIGKILL) && memory.struck()
	return report
}

// noteError remembers an error that the worker has shown but not yet died of.
func (w *worker) noteError(ctx context.Context) {
	if e := w.gather(ctx); e.fatal() && ctx.Err() == nil {
		report := &api.Exit{Generation: w.generation, Rank: w.rank, Status: 1}
		e.explain(report)
		w.failing.Store(report)
	}
}

func (w *worker) gather(ctx context.Context) evidence {
	e := evidence{now: time.Now()}
	w.stderr.catchUp(ctx)
	w.stdout.catchUp(ctx)
	e.stdout, e.stderr = w.stdout.recent(), w.stderr.recent()
	if info, err := os.Stat(w.errorFile); err == nil {
		e.recorded, e.recordedAt = readErrorFile(w.errorFile), info.ModTime()
	}
	return e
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
