//go:build linux && system

package run

import (
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestSystemRunDoesWithoutEveryTemporaryFolder(t *testing.T) {
	t.Parallel()
	// These hold the programs, so nothing can be mounted over them.
	const keepOut = `for dir in /tmp "$HOME" "$PWD"; do mount --bind -o ro "$dir" "$dir" || exit; done; `
	for name, spoil := range map[string]string{
		"full":      `mount -t tmpfs -o size=4k none "$dir" && head -c 4096 /dev/zero >"$dir/filler"`,
		"read-only": `mount -t tmpfs -o ro none "$dir"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j, _ := rig.NewStandingJob(t, "1", "--redirects", "3") // a hosted store needs a folder for a moment
			j = j.Under("unshare", "--mount", "sh", "-c", keepOut+`for dir in "$TMPDIR" /var/tmp /dev/shm; do `+spoil+` || exit; done; exec "$@"`, "sh").
				Script(`echo "error file: ${TORCHELASTIC_ERROR_FILE-none}"`)
			launcher := j.Start()
			j.Equal("what the worker printed", launcher.Succeed(), "error file: none\n")
			j.Contains(launcher.Stderr(), "--log-dir")
		})
	}
}
