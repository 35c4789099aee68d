package cmdline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// SlurmTask is one task of a step that runs a submitted job's workers. Slurm has chosen its
// node and its GPUs, and the coordinator has chosen the job's, each without knowing of the other.
type SlurmTask struct {
	step
	// gpus lists the node's GPUs that the task has, by their numbers on the whole node.
	gpus string
}

// ReadSlurmTask returns nil if this process is no task of a step.
func ReadSlurmTask(getenv func(string) string) (*SlurmTask, error) {
	s, err := readStep(getenv)
	if err != nil || !s.inside() {
		return nil, err
	}
	return &SlurmTask{step: s, gpus: getenv("SLURM_STEP_GPUS")}, nil
}

// OtherNodes explains an agent's answer that the job runs without the task's node.
func (t *SlurmTask) OtherNodes(answer error) error {
	return fmt.Errorf("the job's plan and Slurm have picked different nodes: this step is on %s, but %w; "+
		"submit the job with the step's nodes as its select.names, or give srun the plan's with --nodelist", hostlist.Brief(t.nodes), answer)
}

// OtherDevices explains why the task cannot use the devices of its assignment.
func (t *SlurmTask) OtherDevices(cause error) error {
	return fmt.Errorf("the job's plan and Slurm have picked different devices: Slurm gave this task the GPUs [%s], but %w; "+
		"give the step all of its nodes' GPUs, or use `srun coordctl run`, which takes those that Slurm picks", t.gpus, cause)
}

// Check compares an assignment with the step. Real devices are left to a probe,
// which knows them by more than a number.
func (t *SlurmTask) Check(a api.Assignment) (warning string, err error) {
	for _, d := range workerenv.OwnDevices(a) {
		if d.Simulated && t.gpus != "" && !slices.Contains(strings.Split(t.gpus, ","), strconv.Itoa(d.Index)) {
			return "", t.OtherDevices(fmt.Errorf("rank %d has %s %d", a.Rank, d.Kind, d.Index))
		}
	}
	// This is no error, since several steps may share a job. One task of each node says it.
	if a.LocalRank == 0 && cmp.Or(t.tasks, a.WorldSize) < a.WorldSize {
		warning = fmt.Sprintf("this Slurm step has %d tasks on %s, but job %s has %d ranks, so its workers will wait until something starts the rest",
			t.tasks, hostlist.Brief(t.nodes), a.Job, a.WorldSize)
	}
	return warning, nil
}
