//go:build linux && system

package run

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// onSmallDisks gives a job's launchers a TMPDIR, a /dev/shm and a home of their
// own with some mount options, and runs shell text before each launcher.
func onSmallDisks(j *rig.Job, options, before string) *rig.Job {
	return j.Under("unshare", "--mount", "sh", "-ec",
		`for d in "$TMPDIR" /dev/shm "$HOME"; do mount -t tmpfs -o "$0" none "$d"; done; `+before+`; exec "$@"`, options)
}

const fillDisks = `for d in "$TMPDIR" /dev/shm "$HOME"; do cat /dev/zero >> "$d/filler" 2> /dev/null || true; done`

func TestSystemJobRestartsAndSucceedsWhateverItsDisks(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, options, before, worker string }{
		{"filled by the workers", "size=16m", "true", fillDisks},
		{"full", "size=16m", fillDisks, ""},
		{"read-only", "ro", "true", ""},
		{"out of inodes", "nr_inodes=1", "true", ""},
		{"missing", "ro", "export TMPDIR=$TMPDIR/missing", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			j := rig.NewJob(t, "--standalone", "--nproc-per-node", "2", "--max-restarts", "2").Script(tc.worker + rig.Puppet)
			launcher := onSmallDisks(j, tc.options, tc.before).Start()
			for generation := 1; generation <= 2; generation++ {
				j.Workers(generation)
				j.Exit(generation, 1, 1)
			}
			j.Workers(3)
			j.Succeed(launcher)
		})
	}
}
