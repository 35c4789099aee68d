package cmdline

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// ownStep returns the step from which settings may come. One with several
// tasks on a node, as in a sweep, says nothing about any one launcher's job.
// A line that is whole without it runs as under torchrun, which knows no Slurm.
func (f *Flags) ownStep(l *Launch, in Input, s step) (step, error) {
	if s.tasks <= len(s.nodes) {
		return s, nil
	}
	crowded := fmt.Sprintf("this Slurm step has %d tasks on %s", s.tasks, hostlist.Brief(s.nodes))
	remedy := fmt.Sprintf("use srun --ntasks=%d --ntasks-per-node=1", len(s.nodes))
	lone := slices.Contains([]string{"1", "1:1"}, f.nnodes)
	meets := f.endpoint != "" || f.given("master-addr") || in.Coordinator != ""
	switch {
	case f.standalone:
	case f.given("nnodes") && (lone || meets), len(s.nodes) == 1 && (f.given("nproc-per-node") || meets):
		l.warnf("%s, and each is a launcher with workers of its own; for one on each node, %s", crowded, remedy)
	default:
		return s, fmt.Errorf("%s, but a node takes one launcher, which starts all of its workers; %s, or give each task a job of its own with --standalone", crowded, remedy)
	}
	return step{}, nil
}

// applyPod takes the flags from the variables that Volcano sets for each pod,
// whose WORLD_SIZE and RANK count pods, if nothing else says where the nodes meet.
func (f *Flags) applyPod(l *Launch, in Input) {
	host, port := in.Getenv("MASTER_ADDR"), in.Getenv("MASTER_PORT")
	pods, errPods := parseInt(in.Getenv("WORLD_SIZE"))
	rank, errRank := parseInt(in.Getenv("RANK"))
	switch _, errPort := parseInt(port); {
	case host == "" || errPort != nil || errPods != nil || errRank != nil || pods < 2 || rank < 0 || rank >= pods:
		return
	case f.standalone || f.endpoint != "" || f.given("master-addr") || f.file != "" || in.Coordinator != "":
		return
	case f.given("nnodes") && f.nnodes != strconv.Itoa(pods):
		return
	case in.Getenv("LOCAL_RANK") != "" || in.Getenv("SLURM_JOB_ID") != "" || address.IsLoopback(host) && in.Getenv("VC_TASK_INDEX") == "":
		return // a worker, or a launch script, has the same variables, and counts workers with them
	}
	for name, value := range map[string]string{"nnodes": strconv.Itoa(pods), "node-rank": strconv.Itoa(rank), "master-addr": host, "master-port": port} {
		if !f.given(name) {
			_ = f.set.Set(name, value) // each has been read above
		}
	}
	l.warnf("taking this for pod %d of %d, as RANK, WORLD_SIZE and MASTER_ADDR say; --standalone runs it alone", rank, pods)
}
