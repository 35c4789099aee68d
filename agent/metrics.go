package agent

import (
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/probe/device"
)

var (
	registeredGauge = httpserve.Gauge("rankcoord_agent_registered", "Whether the node holds its lease.")
	devicesGauge    = httpserve.Gauge("rankcoord_agent_devices", "The node's accelerators, by the health that it last published.", "health")
	generationGauge = httpserve.Gauge("rankcoord_agent_job_generation", "The generation that the agent holds of a job with ranks here.", httpserve.JobLabel)
)

func (a *agent) scrape(report httpserve.Report) {
	node := a.node.Snapshot()
	report(registeredGauge, httpserve.Bool(node.Registered))

	devices := map[device.Health]int{device.Free: 0, device.Busy: 0, device.Failed: 0}
	if node.Offer != nil {
		for position := range node.Offer.Devices {
			devices[node.Status.Condition(position).Health]++
		}
	}
	for health, count := range devices {
		report(devicesGauge, float64(count), string(health))
	}

	// A series may appear only once, even while a name passes from one job to the next.
	generations := map[string]int64{}
	for _, job := range a.node.Jobs() {
		generations[job.Name] = job.Generation
	}
	for name, generation := range generations {
		report(generationGauge, float64(generation), name)
	}
}
