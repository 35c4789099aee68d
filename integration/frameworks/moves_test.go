//go:build linux && frameworks

package frameworks

import (
	"fmt"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestFrameworksAScriptThatSavesOnSIGTERMRepeatsNoStep(t *testing.T) {
	const steps = 1000
	j, c := rig.NewStandingJob(t, "2", "--shutdown-timeout", "80")
	// The generations that are moved are too slow to finish first.
	j = j.Script(fmt.Sprintf(`exec "$PYTHON" "$SCRIPT" "$DIR/checkpoint.pt" --steps %d --pause 0.$((COORD_GENERATION < 3 ? 5 : 0))`, steps)).
		With("PYTHON="+rig.Python(t), "SCRIPT="+rig.Root("examples", "save_on_sigterm.py"))
	drained, preempted := j.Launch("a"), j.Launch("b")
	drained.Await("rank 0 took step 2")
	first := j.Spare("c")
	c.Ctl("drain", "a").Succeed()
	first.Await("rank 0 took step")

	second := j.Spare("d")
	preempted.Signal(syscall.SIGTERM)
	rig.ExpectEnd(t, preempted, 128+int(syscall.SIGTERM))
	second.Await("rank 1 took step")

	for rank, output := range []string{drained.Succeed() + first.Succeed(), preempted.Stdout() + second.Succeed()} {
		taken := regexp.MustCompile(`took step (\d+)`).FindAllStringSubmatch(output, -1)
		for i, step := range taken {
			if step[1] != strconv.Itoa(i+1) {
				t.Fatalf("rank %d took step %s after step %d", rank, step[1], i)
			}
		}
		j.Equal(fmt.Sprint("the steps of rank ", rank), len(taken), steps)
	}
}
