package cmdline

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/jobfile"
)

// maxRole bounds what is stored with a node.
const maxRole = 1 << 10

// resolveJob fills in the job, but for its name, and this node's number of workers.
func (f *Flags) resolveJob(l *Launch, getenv func(string) string, step step) (err error) {
	job := &l.Job
	if f.file != "" {
		if *job, err = jobfile.Read(f.file); err != nil {
			return err
		}
	}
	switch {
	case f.given("nnodes"):
		if err := setSize(job, f.nnodes); err != nil {
			return err
		}
	case job.Nodes != 0 || job.MinNodes != 0 || job.MaxNodes != 0:
	case step.inside() && !f.standalone:
		job.Nodes = len(step.nodes)
	default:
		job.Nodes = 1
		if !f.standalone && f.endpoint == "" && !f.given("master-addr") {
			l.Warnings = append(l.Warnings, forgottenSrun(getenv)...)
		}
	}

	// The number of workers is the node's own affair, so that launchers may differ in it.
	l.Procs, job.ProcsPerNode = Procs{Count: job.ProcsPerNode}, 0
	if f.given("nproc-per-node") || f.file == "" && !step.inside() {
		if err := l.resolveProcs(f.nprocPerNode, getenv); err != nil {
			return err
		}
	}

	if f.maxRestarts < 0 {
		return fmt.Errorf("--max-restarts %d must be 0 or more", f.maxRestarts)
	}
	if f.given("max-restarts") || job.MaxRestarts == nil {
		job.MaxRestarts = new(f.maxRestarts)
	}
	if len(f.role) > maxRole {
		return fmt.Errorf("--role has %d bytes, and may have %d", len(f.role), maxRole)
	}
	l.Settings.Role, l.Settings.VirtualLocalRank = cmp.Or(job.Role, f.role), f.virtualLocalRank
	if f.given("role") {
		l.Settings.Role = f.role
	}
	if f.devicesPerProc < 1 {
		return fmt.Errorf("--devices-per-proc %d must be 1 or more", f.devicesPerProc)
	}
	if f.given("devices-per-proc") || job.DevicesPerProc == 0 {
		job.DevicesPerProc = f.devicesPerProc
	}
	if f.given("framework") {
		job.Framework = api.Framework(f.framework)
	}
	if f.given("device-ids") {
		job.DeviceIDs = api.DeviceIDs(f.deviceIDs)
	}
	if f.given("allow-busy") {
		job.AllowBusy = f.allowBusy
	}
	return f.resolveLayout(job)
}

func setSize(job *api.JobSpec, text string) error {
	low, high, isRange := strings.Cut(text, ":")
	if !isRange {
		high = low
	}
	fewest, err1 := parseInt(low)
	most, err2 := parseInt(high)
	if err1 != nil || err2 != nil || fewest < 1 || most < fewest {
		return fmt.Errorf("--nnodes %q is neither N nor MIN:MAX, with 1 <= MIN <= MAX", text)
	}
	if fewest == most {
		job.Nodes, job.MinNodes, job.MaxNodes, job.LastCall = most, 0, 0, nil
	} else {
		job.Nodes, job.MinNodes, job.MaxNodes = 0, fewest, most
	}
	return nil
}

func (f *Flags) resolveLayout(job *api.JobSpec) error {
	switch {
	case f.parallel != "" && len(f.meshes) > 0:
		return errors.New("--parallel and --mesh each describe the whole layout; give one of them")
	case f.parallel != "":
		parallel, err := groups.ParseParallel(f.parallel)
		if err != nil {
			return fmt.Errorf("--parallel: %w", err)
		}
		job.Layout = groups.Layout{Parallel: &parallel}
	case len(f.meshes) > 0:
		job.Layout = groups.Layout{}
		for _, text := range f.meshes {
			mesh, err := groups.ParseMesh(text)
			if err != nil {
				return fmt.Errorf("--mesh: %w", err)
			}
			job.Meshes = append(job.Meshes, mesh)
		}
	}
	for _, text := range f.keepWithin {
		kind, unit, ok := strings.Cut(text, "=")
		if !ok {
			return fmt.Errorf("--keep-within %q is not KIND=UNIT, such as tp=node", text)
		}
		if job.KeepWithin == nil {
			job.KeepWithin = map[string]string{}
		}
		job.KeepWithin[kind] = unit
	}
	return nil
}

// nameJob names the job, which completes it, and checks it.
func (f *Flags) nameJob(l *Launch, getenv func(string) string, step step) (err error) {
	_, most := l.Job.Size()
	switch {
	case f.given("rdzv-id") && f.id != "":
		l.RunID = f.id
	case l.Job.Name != "":
		l.RunID = l.Job.Name
	case l.Way == Standing && getenv("COORD_JOB") != "":
		l.RunID = getenv("COORD_JOB")
	case step.inside():
		l.RunID = step.jobName()
	case l.Way != Hosted && most == 1:
		// Nobody else needs to guess the name, and two such runs must not be one job.
		l.RunID = "run-" + strings.ToLower(rand.Text()[:8])
		l.Anonymous = !l.numbered
	default:
		l.RunID, l.Anonymous = "none", !l.numbered
	}
	l.Job.Name = jobName(l.RunID)
	if l.Way == Standing && most == 1 && len(step.nodes) > 1 {
		// Each node of the step runs a job of its own. Under one name, all but one would be spares.
		l.Job.Name = jobName(l.RunID + "-" + step.node)
	}
	l.Job, err = jobfile.Check(l.Job)
	return err
}

// jobName returns id if it is a valid job name. Any other text becomes one that
// resembles it, is the same on every node, and differs for a different id.
func jobName(id string) string {
	if jobfile.CheckName("job", id) == nil {
		return id
	}
	words := regexp.MustCompile(`[A-Za-z0-9]+`).FindAllString(id, -1)
	stem := strings.Join(append([]string{"id"}, words...), "-")
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%.40s-%x", stem, sum[:5])
}
