//go:build linux

package run

import (
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

func TestRunFormsAtTheJoinTimeoutWithItsMinimum(t *testing.T) {
	t.Parallel()
	// A busy machine may need more than the first timeouts to count the launcher at all.
	for timeout := 2 * time.Second; ; timeout *= 2 {
		j := rig.NewHostedJob(t, "2:4")
		host := j.Host("a", "--rdzv-conf", "last_call_timeout=3600")
		j.Write("succeed", "")
		guest := j.Launch("b", "--rdzv-conf", "last_call_timeout=3600,join_timeout="+timeout.String())
		if guest.Wait() == 0 {
			j.Expect(1, "NODE", "a", "b")
			host.Succeed()
			return
		}
		if strings.Contains(rig.LastError(guest), "last call") || timeout > rig.Patience/2 {
			t.Fatal(rig.LastError(guest))
		}
	}
}

func TestRunHostTellsWhomItTurnedAway(t *testing.T) {
	t.Parallel()
	secretless := rig.NewHostedJob(t, "2")
	j := secretless.With("COORD_SECRET=" + trust.Generate())
	host := j.Host("a")
	for cause, launcher := range map[string]*rig.Process{
		"it has no secret":        secretless.Launch("b"),
		"it has another secret":   j.With("COORD_SECRET=" + trust.Generate()).Launch("c"),
		"nodes is 2, not 3":       j.Launch("d", "--nnodes", "3"),
		"another command: sleep ": j.Running("sleep", "1").Launch("e"),
	} {
		if launcher.Wait() == 0 {
			t.Errorf("a launcher succeeded although %s", cause)
		}
		host.Await(cause)
	}
}
