package coordinator

import (
	"context"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// scrapeTimeout is how long a scrape waits for etcd: well inside Prometheus's own timeout.
const scrapeTimeout = 2 * time.Second

// No label names a node, so a scrape's size depends on the number of jobs alone.
var (
	storeUpGauge      = httpserve.Gauge("rankcoord_store_up", "Whether this coordinator is level with etcd. If not, it reports nothing of the cluster.")
	leaderGauge       = httpserve.Gauge("rankcoord_leader", "Whether this coordinator leads.")
	coordinatorsGauge = httpserve.Gauge("rankcoord_coordinators", "Live coordinators.")

	nodesGauge   = httpserve.Gauge("rankcoord_nodes", "Nodes, by state.", "state")
	drainedGauge = httpserve.Gauge("rankcoord_nodes_drained", "Nodes that are drained.")
	devicesGauge = httpserve.Gauge("rankcoord_devices", "Accelerators on the nodes that are not lost, by health.", "health")
	// Alerts use these two, so that a drain silences them.
	undrainedNodesGauge   = httpserve.Gauge("rankcoord_nodes_undrained", "Nodes that are not drained, by state.", "state")
	undrainedDevicesGauge = httpserve.Gauge("rankcoord_devices_undrained", "Accelerators on the nodes that are neither lost nor drained, by health.", "health")

	jobsGauge       = httpserve.Gauge("rankcoord_jobs", "Jobs, by state.", "state")
	jobStateGauge   = httpserve.Gauge("rankcoord_job_state", "1 for the state that a job is in, 0 for the others.", httpserve.JobLabel, "state")
	generationGauge = httpserve.Gauge("rankcoord_job_generation", "A job's latest generation; 0 until it has formed.", httpserve.JobLabel)
	restartsCounter = httpserve.Counter("rankcoord_job_restarts_total", "Generations that workers' failures have cost a job.", httpserve.JobLabel)
	ranksGauge      = httpserve.Gauge("rankcoord_job_ranks", "The world size of a job's latest generation.", httpserve.JobLabel)
	unfetchedGauge  = httpserve.Gauge("rankcoord_job_unfetched_ranks", "Ranks of a job's current generation that have not fetched their assignment.", httpserve.JobLabel)
	sparesGauge     = httpserve.Gauge("rankcoord_job_spares", "Spare nodes held for a job.", httpserve.JobLabel)
)

func (s *Server) scrape(report httpserve.Report) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var leading bool
	err := s.read(ctx, func(state *model.State) error {
		leading = state.Leader == s.name
		report(coordinatorsGauge, float64(len(state.Coordinators)))
		reportNodes(report, state)
		reportJobs(report, state)
		return nil
	})
	report(storeUpGauge, httpserve.Bool(err == nil))
	report(leaderGauge, httpserve.Bool(leading))
}

func reportNodes(report httpserve.Report, state *model.State) {
	nodes := map[api.NodeState]int{api.Ready: 0, api.Suspect: 0, api.Detached: 0, api.Lost: 0}
	devices := map[device.Health]int{device.Free: 0, device.Busy: 0, device.Failed: 0}
	drainedNodes, drainedDevices, drained := map[api.NodeState]int{}, map[device.Health]int{}, 0
	for _, n := range state.Nodes {
		offer := listedOffer(state, n)
		if offer == nil {
			continue
		}
		nodes[nodeState(n)]++
		isDrained := state.Drained(n)
		if isDrained {
			drainedNodes[nodeState(n)]++
			drained++
		}
		if nodeState(n) != api.Lost {
			for position := range offer.Devices {
				health := n.Status.Condition(position).Health
				if devices[health]++; isDrained {
					drainedDevices[health]++
				}
			}
		}
	}
	for _, node := range vacantNames(state) {
		if node.Drained {
			drained++
		}
	}
	for state, count := range nodes {
		report(nodesGauge, float64(count), string(state))
		report(undrainedNodesGauge, float64(count-drainedNodes[state]), string(state))
	}
	for health, count := range devices {
		report(devicesGauge, float64(count), string(health))
		report(undrainedDevicesGauge, float64(count-drainedDevices[health]), string(health))
	}
	report(drainedGauge, float64(drained))
}

func reportJobs(report httpserve.Report, state *model.State) {
	jobs := map[api.JobState]int{api.Waiting: 0, api.Running: 0, api.Degraded: 0, api.Succeeded: 0, api.Failed: 0}
	for name, record := range state.Jobs {
		job := state.Describe(record)
		jobs[job.State]++
		for each := range jobs {
			report(jobStateGauge, httpserve.Bool(job.State == each), name, string(each))
		}
		var missing []int
		if state.Plan(job.UID) != nil && (job.State == api.Running || job.State == api.Degraded) {
			missing = unfetched(state.Runs[job.UID])
		}
		reportProgress(report, job)
		report(generationGauge, float64(job.Generation), name)
		report(restartsCounter, float64(job.Restarts), name)
		report(ranksGauge, float64(job.WorldSize), name)
		report(unfetchedGauge, float64(len(missing)), name)
		report(sparesGauge, float64(len(job.Spares)), name)
		reportTiming(report, job)
	}
	for state, count := range jobs {
		report(jobsGauge, float64(count), string(state))
	}
}
