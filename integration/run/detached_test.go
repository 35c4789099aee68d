//go:build linux

package run

import (
	"errors"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// uploader detaches a process that waits for the test, prints, and leaves a file.
const uploader = `
setsid sh -c 'until [ -e "$DIR/finish" ]; do sleep 0.1; done; echo done && : > "$DIR/uploaded-$RANK"' &
export UPLOADER=$!` + rig.Puppet

func awaitEnd(t *testing.T, what, pid string) {
	rig.Eventually(t, what+" to end", func() error {
		if rig.Lives(pid) {
			return errors.New("it is running")
		}
		return nil
	})
}

func TestRunLeavesWhatWorkersDetachedOnlyIfTheJobSucceeds(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2", "--max-restarts", "1").Script(uploader)
	t.Cleanup(func() { j.Write("finish", "") })
	a, b := j.Host("a"), j.Launch("b")

	// One node's success is not the job's.
	early := j.Workers(1)
	j.Exit(1, 0, 0)
	awaitEnd(t, "rank 0", early[0]["PID"])
	j.Exit(1, 1, 3)
	workers := j.Workers(2)
	for _, w := range early {
		if rig.Lives(w["UPLOADER"]) {
			t.Errorf("what rank %s detached has outlived its generation", w["RANK"])
		}
	}

	j.Succeed(a, b)
	j.Contains(a.Stderr(), "detached", "pid="+workers[0]["UPLOADER"])
	j.Write("finish", "")
	j.Read("uploaded-0")
	j.Read("uploaded-1")
}
