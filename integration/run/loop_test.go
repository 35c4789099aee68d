//go:build linux

package run

import (
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestRunEndsWhenOneLauncherKeepsGoingDown(t *testing.T) {
	t.Parallel()
	j, _ := rig.NewStandingJob(t, "2", "--max-restarts", "3")
	steady := j.Launch("a")
	for generation := 1; generation <= 6; generation++ {
		victim := j.Launch("b")
		j.Workers(generation)
		victim.Signal(syscall.SIGTERM)
		victim.Wait()
	}
	rig.ExpectEnd(t, steady, 1, "b is lost", "the same ranks have lost their node 6 times")
}
