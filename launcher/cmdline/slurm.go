package cmdline

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/rankcoord/rankcoord/internal/address"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/ports"
)

// firstSpecialStep is the lowest of the numbers that Slurm gives to the batch
// script, to salloc's shell and to other steps that srun did not start.
const firstSpecialStep = 0xfffffff0

// step is the Slurm job step that this process is a task of. The zero step is none.
type step struct {
	job, id uint64
	nodes   []string
	tasks   int
	// node is this one's name, and first whether it leads the list.
	node  string
	first bool
	// firstAddr is the address of the first node, if the variables have it.
	firstAddr string
}

func (s step) inside() bool { return len(s.nodes) > 0 }

func readStep(getenv func(string) string) (step, error) {
	job, errJob := strconv.ParseUint(cmp.Or(getenv("SLURM_JOB_ID"), getenv("SLURM_JOBID")), 10, 64)
	id, errID := strconv.ParseUint(cmp.Or(getenv("SLURM_STEP_ID"), getenv("SLURM_STEPID")), 10, 64)
	if errJob != nil || errID != nil || id >= firstSpecialStep || typedInPtyShell(getenv) {
		return step{}, nil //nolint:nilerr // a variable that is no number means no step
	}
	list, err := hostlist.Parse(getenv("SLURM_STEP_NODELIST"))
	if err != nil {
		return step{}, fmt.Errorf("SLURM_STEP_NODELIST: %w", err)
	}
	if list.Len() == 0 {
		return step{}, nil
	}
	s := step{job: job, id: id, nodes: list.Names(), node: getenv("SLURMD_NODENAME")}
	if s.inherited(getenv) {
		return step{}, nil
	}
	s.tasks, _ = strconv.Atoi(cmp.Or(getenv("SLURM_STEP_NUM_TASKS"), getenv("SLURM_NTASKS")))
	if index, err := strconv.Atoi(getenv("SLURM_NODEID")); err == nil && index >= 0 && index < len(s.nodes) {
		s.node = cmp.Or(s.node, s.nodes[index])
	}
	s.first = s.node == s.nodes[0] || getenv("SLURM_NODEID") == "0"
	if allocated := allocatedNodes(getenv); getenv("ENVIRONMENT") == "BATCH" && len(allocated) > 0 && allocated[0] == s.nodes[0] {
		s.firstAddr = getenv("SLURM_LAUNCH_NODE_IPADDR") // a batch script, and so its srun, runs on the job's first node
	}
	return s, nil
}

// AskSlurm replaces an endpoint that is named after a Slurm node, and is not in
// DNS, by that node's NodeAddr.
func (r *Rendezvous) AskSlurm(ctx context.Context) {
	if r.slurmNode == "" || *cmp.Or(r.IsHost, new(false)) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if _, err := net.DefaultResolver.LookupHost(ctx, r.slurmNode); err == nil {
		return
	}
	// A container may lack scontrol.
	shown, _ := exec.CommandContext(ctx, "scontrol", "show", "node", r.slurmNode).Output()
	host := r.slurmAddr
	if found := regexp.MustCompile(`\bNodeAddr=(\S+)`).FindSubmatch(shown); found != nil && string(found[1]) != r.slurmNode {
		host = string(found[1])
	}
	if hostPort, err := address.HostPort(host, address.Port(r.Address)); err == nil {
		r.Address = hostPort
	}
}

// typedInPtyShell reports whether this command was typed in a shell under srun
// --pty. That shell is a step's task, but what is typed there runs on one node only.
//
// The variable alone does not tell, since every step started from the shell
// inherits it. Such a step has no terminal, unless it has --pty itself, and then
// its command is in the task's process group, which a typed command never is.
func typedInPtyShell(getenv func(string) string) bool {
	if getenv("SLURM_PTY_PORT") == "" {
		return false
	}
	group, hasTerminal := terminalGroup()
	return hasTerminal && getenv("SLURM_TASK_PID") != strconv.Itoa(group)
}

// inherited reports whether the step is that of the shell in which sbatch was
// typed. The batch script gets its variables, but runs on other nodes.
func (s step) inherited(getenv func(string) string) bool {
	if getenv("SLURM_PTY_PORT") == "" && getenv("ENVIRONMENT") != "BATCH" {
		return false
	}
	allocated := allocatedNodes(getenv)
	return s.node != "" && !slices.Contains(s.nodes, s.node) ||
		len(allocated) > 0 && slices.ContainsFunc(s.nodes, func(node string) bool { return !slices.Contains(allocated, node) })
}

// allocatedNodes lists the nodes of the Slurm job, if there is one.
func allocatedNodes(getenv func(string) string) []string {
	list, err := hostlist.Parse(getenv("SLURM_JOB_NODELIST"))
	if err != nil {
		return nil
	}
	return list.Names()
}

// forgottenSrun returns a warning if the Slurm job has nodes that a launcher outside any step leaves idle.
func forgottenSrun(getenv func(string) string) []string {
	nodes, _ := strconv.Atoi(cmp.Or(getenv("SLURM_JOB_NUM_NODES"), getenv("SLURM_NNODES")))
	if nodes = max(nodes, len(allocatedNodes(getenv))); nodes < 2 {
		return nil
	}
	return []string{fmt.Sprintf("this Slurm job has %d nodes, but only this one is used; put srun before the command to use them all, or give --nnodes 1", nodes)}
}

func (s step) jobName() string { return fmt.Sprintf("slurm-%d-%d", s.job, s.id) }

// port is the same on all of the step's nodes, and differs between steps that
// are close in time. Without a range it stays below Linux's ephemeral ports.
func (s step) port(within ports.Range) int {
	if within == (ports.Range{}) {
		within = ports.Range{First: 20000, Last: 29399}
	}
	return within.First + int((s.job*37+s.id)%uint64(within.Last-within.First+1))
}
