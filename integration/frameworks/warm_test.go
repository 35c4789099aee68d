//go:build linux && frameworks

package frameworks

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestFrameworksAWarmRestartEndsWithTheSameWeights(t *testing.T) {
	j := rig.NewJob(t, "--nproc-per-node", "2", "--max-restarts", "1").With("PYTHON_EXEC=" + rig.Python(t))
	launcher := j.Running(rig.Root("integration", "frameworks", "testdata", "resumes.py")).Start()
	launcher.Await("undisturbed weights")
	j.AwaitStandbys(launcher)
	pid, _ := strconv.Atoi(runFind(t, launcher.Stdout(), `rank 1 has pid (\d+)`))
	rig.Must(t, syscall.Kill(pid, syscall.SIGKILL))

	output := launcher.Succeed()
	if got, want := runFind(t, output, `resumed weights (\w+)`), runFind(t, output, `undisturbed weights (\w+)`); got != want {
		t.Errorf("the warm start ended with the weights %s, and the undisturbed run with %s", got, want)
	}
	if got := strings.Count(output, "torch was imported ahead"); got != 2 || strings.Contains(launcher.Stderr(), "standbys will not") {
		t.Errorf("%d of 2 workers started warm:\n%s", got, launcher.Stderr())
	}
}
