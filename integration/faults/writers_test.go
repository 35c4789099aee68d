//go:build linux && system

package faults

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// writesInASecond is how many a writer makes at most. Counting them measures a time in which it has been running.
const writesInASecond = 20

var writerCommand = []string{"bash", "-c", history.WriterScript}

// writers is the file that a test's workers write to, as they would to shared storage.
type writers struct {
	*history.Writes
	t    *testing.T
	path string
}

func newWriters(t *testing.T) writers {
	path := rig.File(t, "writes", "")
	file, err := os.Open(path)
	rig.Must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return writers{Writes: history.FollowWrites(file), t: t, path: path}
}

func (w writers) variable() string { return "WRITES=" + w.path }

// await returns a rank's writer once it has made count more writes.
func (w writers) await(uid string, generation int64, rank, count int) (writer history.Writer) {
	w.t.Helper()
	before := w.Writer(uid, generation, rank).Writes
	rig.Eventually(w.t, fmt.Sprintf("rank %d of generation %d to write", rank, generation), func() error {
		if writer = w.Writer(uid, generation, rank); writer.Writes < before+count {
			return fmt.Errorf("it has made %d of %d writes", writer.Writes-before, count)
		}
		return nil
	})
	return writer
}

func (w writers) finish() { rig.Must(w.t, os.WriteFile(w.path+".done", nil, 0o600)) }

func (w writers) awaitGone(writer history.Writer) {
	w.t.Helper()
	rig.Eventually(w.t, "the worker of an ended generation to be gone", func() error {
		if rig.Lives(writer.PID) {
			return errors.New("it lives")
		}
		return nil
	})
}
