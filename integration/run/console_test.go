//go:build linux

package run

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// onStalledPipe returns j with both streams on one pipe, which nothing reads until the test does.
func onStalledPipe(t *testing.T, j *rig.Job) (_ *rig.Job, reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	j.Must(err)
	t.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	return j.WritingTo(writer, writer), reader, writer
}

// chatter is several times what a pipe holds.
const chatter = "seq 100000; "

func TestRunOnAStalledConsoleRestartsLogsAndObeysSignals(t *testing.T) {
	t.Parallel()
	logs := t.TempDir()
	j, _, _ := onStalledPipe(t, rig.NewJob(t, "--max-restarts", "1", "--tee", "3", "--log-dir", logs).Script(chatter+rig.Puppet))
	launcher := j.Start()
	j.Workers(1)
	j.Exit(1, 0, 3)
	worker := j.Workers(2)[0]

	files, _ := filepath.Glob(filepath.Join(logs, "*", "attempt_0", "0", "stdout.log"))
	if len(files) != 1 || !strings.HasSuffix(rig.Text(t, files[0]), "\n100000\n") {
		t.Errorf("the log %v is not whole", files)
	}
	launcher.Signal(syscall.SIGTERM)
	j.Equal("the status", launcher.Wait(), 128+int(syscall.SIGTERM))
	j.Equal("the worker lives", rig.Lives(worker["PID"]), false)
}

func TestRunKeepsItsOutputForALateReader(t *testing.T) {
	t.Parallel()
	j, reader, writer := onStalledPipe(t, rig.NewJob(t).Script(chatter+rig.Puppet))
	launcher := j.Start()
	writer.Close()
	worker := j.Workers(1)[0]
	j.Exit(1, 0, 3)
	rig.Eventually(t, "the worker to end", func() error {
		if rig.Lives(worker["PID"]) {
			return fmt.Errorf("process %s is running", worker["PID"])
		}
		return nil
	})

	read, err := io.ReadAll(reader)
	j.Must(err)
	var want strings.Builder
	for i := range 100000 {
		fmt.Fprintln(&want, i+1)
	}
	if _, last, whole := strings.Cut(string(read), want.String()); !whole || !strings.Contains(last, "exited with status 3") {
		t.Errorf("the worker's output is whole: %v, and after it came %q", whole, last)
	}
	j.Equal("the status", launcher.Wait(), 3)
}
