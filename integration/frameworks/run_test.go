//go:build linux && frameworks

package frameworks

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// runFind returns what the pattern's group matches in a launcher's output.
func runFind(t *testing.T, output, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("nothing matches %q in:\n%s", pattern, output)
	}
	return match[1]
}

func TestFrameworksRunResumesDDP(t *testing.T) {
	python, script := rig.Python(t), rig.Root("examples", "ddp.py")
	undisturbed := rig.NewJob(t, "--nproc-per-node", "3").With("PYTHON_EXEC=" + python)
	undisturbed.Command = []string{script, "--steps", "100"}
	weights := runFind(t, undisturbed.Start().Succeed(), `final weights (\w+)`)

	// Each loss is of the launcher that has a rank, and begins a generation.
	disturb := func(t *testing.T, j *rig.Job, losses ...int) {
		// Only the last generation is quick enough to finish.
		last := len(losses) + 1
		j = j.Script(fmt.Sprintf(`exec "$PYTHON" "$SCRIPT" --steps 100 --checkpoint-dir "$DIR" --pause $((COORD_GENERATION < %d))`, last)).
			With("PYTHON="+python, "SCRIPT="+script)
		byRank := []*rig.Process{j.Host("node0"), j.Launch("node1"), j.Launch("node2")}
		for i, lost := range losses {
			byRank[0].Await(fmt.Sprintf("rank 0 generation %d: step ", i+1))
			spare := j.Spare(fmt.Sprint("spare", i))
			if slices.Contains(j.Flags, "--rdzv-endpoint") {
				spare.Await("has a copy of the job's store")
			}
			byRank[lost].Kill()
			byRank[lost] = spare
		}

		for rank, launcher := range byRank {
			output, prefix := launcher.Succeed(), fmt.Sprintf("rank %d generation %d: ", rank, last)
			if step, _ := strconv.Atoi(runFind(t, output, prefix+`starting after step (\d+)`)); step < len(losses) || step >= 100 {
				t.Errorf("rank %d resumed after step %d", rank, step)
			}
			if got := runFind(t, output, prefix+`final weights (\w+)`); got != weights {
				t.Errorf("rank %d ended with the weights %s, and an undisturbed run with %s", rank, got, weights)
			}
		}
	}
	t.Run("the hosting launcher is killed, and later another", func(t *testing.T) {
		disturb(t, rig.NewHostedJob(t, "3"), 0, 1)
	})
	t.Run("rank 0 is killed under a standing coordinator", func(t *testing.T) {
		j, _ := rig.NewStandingJob(t, "3")
		disturb(t, j, 0)
	})
}

func TestFrameworksRunLightningFabric(t *testing.T) {
	j := rig.NewHostedJob(t, "2").With("PYTHON_EXEC=" + rig.Python(t))
	j.Command = []string{rig.Root("examples", "fabric_train.py")}
	var lines []string
	for node, launcher := range []*rig.Process{j.Launch("a"), j.Launch("b")} {
		output := launcher.Succeed()
		if strings.Count(output, "y = ") != 1 {
			t.Errorf("Fabric has started workers of its own:\n%s", output)
		}
		lines = append(lines, runFind(t, output, fmt.Sprintf(`rank %d of 2 on node %[1]d: (y = .*)`, node)))
	}
	// The ranks have different data, so only shared gradients give them one line.
	if lines[0] != lines[1] {
		t.Errorf("the ranks have fitted %q", lines)
	}
}
