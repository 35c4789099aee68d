//go:build linux && frameworks

package frameworks

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// The steps between the checkpoint and the crash are made twice. That they give
// the same weights both times shows a faithful restart, with no second run to compare.
func TestFrameworksTrainersResumeAfterACrash(t *testing.T) {
	const saved, crashed, steps = 4, 7, 12
	for _, trainer := range []string{"transformers", "accelerate", "lightning"} {
		t.Run(trainer, func(t *testing.T) {
			j := rig.NewJob(t, "--nproc-per-node", "2", "--max-restarts", "1").With("PYTHON_EXEC="+rig.Python(t), "HF_HUB_OFFLINE=1")
			output := j.Running(
				rig.Root("integration", "frameworks", "testdata", "crash_once.py"), strconv.Itoa(crashed),
				rig.Root("examples", trainer+"_train.py"), "--checkpoint-dir", j.Dir,
				"--save-every", strconv.Itoa(saved), "--steps", strconv.Itoa(steps),
			).Start().Succeed()

			before, after := weightsByStep(output, 1, 1), weightsByStep(output, 2, 1)
			if len(before) != crashed || len(after) != steps-saved {
				t.Fatalf("rank 1 made %d steps and then %d, want %d and %d", len(before), len(after), crashed, steps-saved)
			}
			j.Equal("the repeated steps' weights", after[:crashed-saved], before[saved:])
			j.Equal("rank 0's weights", weightsByStep(output, 2, 0), after)
			j.Equal("the steps that changed the weights", len(slices.Compact(after)), steps-saved)
		})
	}
}

// weightsByStep returns the digests that crash_once.py has printed for one worker.
func weightsByStep(output string, generation, rank int) (digests []string) {
	line := regexp.MustCompile(fmt.Sprintf(`generation %d rank %d weights (\w+)`, generation, rank))
	for _, match := range line.FindAllStringSubmatch(output, -1) {
		digests = append(digests, match[1])
	}
	return digests
}
