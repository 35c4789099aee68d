//go:build linux && bench

package bench

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// workerScript says who it is, and waits for the benchmark to end. It starts no other process.
const workerScript = `#!/bin/sh
exec 3<"$1/lifeline"
echo "$RANK $$" >"$1/roll"
read -r _ <&3
`

// workers hears from the trivial workers of one job, whichever launcher starts them.
type workers struct {
	t *testing.T
	// command starts one of them.
	command []string
	roll    *os.File
	lines   *bufio.Reader
	byRank  map[int]*os.Process
}

func newWorkers(t *testing.T) *workers {
	dir := t.TempDir()
	w := &workers{t: t, command: []string{rig.File(t, "worker", workerScript), dir}, byRank: map[int]*os.Process{}}
	openPipe(t, filepath.Join(dir, "lifeline"))
	w.roll = openPipe(t, filepath.Join(dir, "roll"))
	w.lines = bufio.NewReader(w.roll)
	return w
}

// openPipe makes a named pipe, and holds both of its ends until the test is over.
func openPipe(t *testing.T, path string) *os.File {
	rig.Must(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	rig.Must(t, err)
	t.Cleanup(func() { _ = pipe.Close() })
	return pipe
}

// await returns once so many ranks have a worker running.
func (w *workers) await(ranks int) {
	rig.Must(w.t, w.roll.SetReadDeadline(time.Now().Add(2*rig.Patience)))
	for w.running() < ranks {
		var rank, pid int
		if _, err := fmt.Fscanln(w.lines, &rank, &pid); err != nil {
			w.t.Fatalf("waiting for %d workers, of which %d are running: %v", ranks, w.running(), err)
		}
		process, err := os.FindProcess(pid)
		rig.Must(w.t, err)
		w.byRank[rank] = process
	}
}

func (w *workers) running() (count int) {
	for _, process := range w.byRank {
		if process.Signal(syscall.Signal(0)) == nil {
			count++
		}
	}
	return count
}

func (w *workers) pids() (pids []int) {
	for _, process := range w.byRank {
		pids = append(pids, process.Pid)
	}
	return pids
}

// fail kills every worker, as the loss of a peer would.
func (w *workers) fail() {
	for _, process := range w.byRank {
		_ = process.Kill() // its launcher may have been quicker
	}
	clear(w.byRank)
}
