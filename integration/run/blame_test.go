//go:build linux

package run

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// Rank 1 raises and is slow to exit. Rank 0, on another node, loses its connection and exits first.
func TestRunBlamesTheEarliestError(t *testing.T) {
	t.Parallel()
	j := rig.NewHostedJob(t, "2").Script(`
		raise() { printf 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\n%s\n' "$1" >&2; }
		if [ $RANK = 1 ]; then
			raise 'ValueError: bad batch'
			await never
		fi
		await closed
		raise 'RuntimeError: Connection closed by peer'
		exit 1`)
	a, b := j.Host("a"), j.Launch("b")
	b.Await("ValueError")
	j.Write("closed", "")
	for _, launcher := range []*rig.Process{a, b} {
		rig.ExpectEnd(t, launcher, 1, "rank 1 on b", "ValueError: bad batch")
	}
}
