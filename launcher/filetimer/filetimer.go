// Package filetimer is torchrun's file timer: a named pipe through which a worker's
// torch.distributed.elastic.timer.expires asks to be killed if a block of code overruns.
package filetimer

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/rankcoord/rankcoord/internal/install"
)

// The variables that turn the timer on, with "1", and that name its pipe.
const (
	EnableVariable = "TORCHELASTIC_ENABLE_FILE_TIMER"
	FileVariable   = "TORCHELASTIC_TIMER_FILE"
)

// Server serves one pipe.
type Server struct {
	pipe   *os.File
	logger *slog.Logger

	mu     sync.Mutex
	timers map[scope]*time.Timer
}

type scope struct {
	PID int    `json:"pid"`
	ID  string `json:"scope_id"`
}

// request is a line from FileTimerClient.
type request struct {
	scope
	// Expires is in seconds since the epoch, and negative to release the timer.
	Expires float64        `json:"expiration_time"`
	Signal  syscall.Signal `json:"signal"`
}

// Serve makes the pipe at path, or at a temporary one if that is "". The caller closes the result.
func Serve(path string, logger *slog.Logger) (*Server, error) {
	if path == "" {
		path = filepath.Join(install.TempDir(), "watchdog_timer_"+rand.Text())
	}
	if info, err := os.Lstat(path); err == nil && (info.Mode().Type() == os.ModeNamedPipe || info.Mode().IsRegular() && info.Size() == 0) {
		_ = os.Remove(path) // an earlier run has left it, or mktemp has made it
	}
	if err := mkfifo(path); err != nil {
		return nil, fmt.Errorf("make the file timer's pipe %s (%s names another place): %w", path, FileVariable, err)
	}
	// Being a writer too keeps the pipe from ending whenever a client closes it.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	s := &Server{pipe: pipe, logger: logger, timers: map[scope]*time.Timer{}}
	go s.read()
	return s, nil
}

// Path returns where the pipe is.
func (s *Server) Path() string { return s.pipe.Name() }

// Close removes the pipe. No timer fires afterwards.
func (s *Server) Close() {
	_ = s.pipe.Close()
	_ = os.Remove(s.Path())
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, timer := range s.timers {
		timer.Stop()
	}
	s.timers = nil
}

func (s *Server) read() {
	for lines := bufio.NewScanner(s.pipe); lines.Scan(); {
		var r request
		if json.Unmarshal(lines.Bytes(), &r) == nil && r.PID > 0 {
			s.take(r)
		}
	}
}

func (s *Server) take(r request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if timer := s.timers[r.scope]; timer != nil {
		timer.Stop()
		delete(s.timers, r.scope)
	}
	if r.Expires < 0 || r.Signal <= 0 || s.timers == nil {
		return
	}
	// On Linux this holds on to the process itself, so the signal cannot reach a later one with its id.
	process, err := os.FindProcess(r.PID)
	if err != nil {
		return
	}
	s.timers[r.scope] = time.AfterFunc(time.Until(time.UnixMilli(int64(r.Expires*1000))), func() {
		if process.Signal(r.Signal) == nil {
			s.logger.Warn("a worker's timer has expired", "pid", r.PID, "scope", r.ID, "signal", r.Signal)
		}
		s.take(request{scope: r.scope, Expires: -1})
	})
}
