//go:build linux

package run

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// recordError makes a worker leave an error file, as PyTorch's @record would.
const recordError = `echo '{"message": "ValueError: recorded"}' >"$TORCHELASTIC_ERROR_FILE"`

func TestRunOutlivesItsTemporaryFolder(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"error files": nil, "log files": {"--redirects", "2"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			temp := filepath.Join(t.TempDir(), "temp")
			j := rig.NewJob(t, "--max-restarts", "1").With("TMPDIR=" + temp).Script(recordError + rig.Puppet)
			j.Must(os.Mkdir(temp, 0o700))
			launcher := j.Start(flags...)
			j.Workers(1)
			// With a file in its place, the folder cannot be made again either.
			j.Must(os.RemoveAll(temp))
			j.Must(os.WriteFile(temp, nil, 0o600))
			j.Exit(1, 0, 3)
			j.Exit(2, 0, 4)
			rig.ExpectEnd(t, launcher, 4, "ValueError: recorded")
			j.Contains(launcher.Stderr(), "last words of 2-0")
		})
	}
}

func TestRunStartsWithNoTemporaryFolder(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t).With("TMPDIR=" + filepath.Join(t.TempDir(), "missing")).Script(recordError + "; exit 3")
	rig.ExpectEnd(t, j.Start(), 3, "ValueError: recorded")
}
