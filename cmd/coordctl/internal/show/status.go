package show

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// Members is what Status needs beyond the job itself. The zero value leaves that out.
type Members struct {
	Plan api.Plan
	// Nodes are the cluster's, the job's among them.
	Nodes []api.Node
}

// Status describes one job.
func Status(w io.Writer, job api.Job, members Members, now time.Time) {
	field(w, "Job", aside(job.Name, "uid "+job.UID, "created "+age(now.Sub(job.Created))+" ago", when(job.Launched, "by coordctl run")))
	field(w, "State", string(job.State))
	field(w, "Reason", job.Reason)
	stall(w, job, now)
	field(w, "Next start", when(job.RestartAt.After(now), "in "+age(job.RestartAt.Sub(now))))
	field(w, "Arrived", arrived(job))
	if job.Generation > 0 {
		field(w, "Generation", strconv.FormatInt(job.Generation, 10))
		field(w, "Restarts", restarts(job))
		field(w, "Start", job.Timing.String())
		field(w, "Ranks", aside(strconv.Itoa(job.WorldSize), when(simulated(members.Plan), "on simulated devices")))
		field(w, "Nodes", aside(strconv.Itoa(job.Nodes), hostlist.Brief(namesOf(members.Plan))))
		field(w, "Master", master(members.Plan))
	}
	field(w, "Spares", spares(job))
	if !job.State.Over() {
		field(w, "Not fetched", unfetched(job, members.Plan))
	}
	field(w, "Unprotected", when(job.Unprotected != "", "workers on "+job.Unprotected+" would not be paused if cut off, "+
		"as gossip has never reached the job's other nodes from there: open the gossip port between the nodes"))
	field(w, "Faults", faults(job, members)...)
	if failure := job.Failure; failure != nil {
		field(w, "Failure", fmt.Sprintf("%v, in generation %d", failure, failure.Generation))
		for line := range strings.Lines(strings.Trim(failure.Output, "\r\n")) {
			linef(w, "    | %s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		}
	}
	if m, err := groups.New(job.Spec.Layout, job.WorldSize); err == nil { // it has none until it forms
		locality(w, m, job.Locality, nil)
	}
}

func restarts(job api.Job) string {
	if limit := job.Spec.MaxRestarts; limit != nil {
		return fmt.Sprintf("%d of %d", job.Restarts, *limit)
	}
	return strconv.Itoa(job.Restarts)
}

func spares(job api.Job) string {
	switch {
	case job.State.Over() || len(job.Spares) == 0 && job.Spec.Spares == 0:
		return ""
	case len(job.Spares) < job.Spec.Spares:
		return aside(fmt.Sprintf("%d of %d", len(job.Spares), job.Spec.Spares), hostlist.Brief(job.Spares))
	default:
		return aside(strconv.Itoa(len(job.Spares)), hostlist.Brief(job.Spares))
	}
}

func master(plan api.Plan) string {
	return when(plan.MasterAddr != "", net.JoinHostPort(plan.MasterAddr, strconv.Itoa(plan.MasterPort)))
}

func namesOf(plan api.Plan) []string {
	names := make([]string, len(plan.Nodes))
	for i, node := range plan.Nodes {
		names[i] = node.Name
	}
	return names
}

func simulated(plan api.Plan) bool {
	return slices.ContainsFunc(plan.Nodes, func(node api.PlanNode) bool { return len(node.Devices) > 0 && node.Devices[0].Simulated })
}

// unfetched names the ranks that have not asked who they are, and their nodes.
func unfetched(job api.Job, plan api.Plan) string {
	ranks, err := hostlist.ParseRanges(job.Unfetched, job.WorldSize)
	if err != nil || len(ranks) == 0 {
		return job.Unfetched
	}
	var names []string
	for _, node := range plan.Nodes {
		if i, _ := slices.BinarySearch(ranks, node.FirstRank); i < len(ranks) && ranks[i] < node.FirstRank+node.Ranks {
			names = append(names, node.Name)
		}
	}
	text, _ := numbers(ranks)
	return "rank" + when(len(ranks) > 1, "s") + " " + text + when(len(names) > 0, " on "+hostlist.Brief(names))
}

// faults lists what is wrong with the job's nodes and their devices.
func faults(job api.Job, members Members) []string {
	seated := map[string]bool{}
	for _, node := range members.Plan.Nodes {
		seated[node.Name] = true
	}
	var found grouping[string]
	for _, node := range members.Nodes {
		// A launcher's node may have the name of a daemon's, or of another job's launcher.
		if !seated[node.Name] || node.Launcher != when(job.Launched, job.Name) {
			continue
		}
		if node.State != api.Ready {
			found.add(join(": ", string(node.State), node.Reason), node.Name)
		}
		if node.Drained {
			found.add("drained", node.Name)
		}
		for _, fault := range deviceFaults(node) {
			found.add(fault, node.Name)
		}
	}
	return found.describe(aboutNodes)
}
