package coordinator

import (
	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
)

var (
	startGauge = httpserve.Gauge("rankcoord_job_start_seconds",
		"Where the time went between a fault and the first collective of a job's latest generation.", httpserve.JobLabel, "step")
	warmGauge = httpserve.Gauge("rankcoord_job_start_warm", "Whether a job's latest generation started from standbys.", httpserve.JobLabel)
)

// reportTiming leaves out the steps that have not been measured, which a 0 would pass off as quick.
func reportTiming(report httpserve.Report, job api.Job) {
	for _, span := range job.Timing.Spans() {
		report(startGauge, span.Seconds, job.Name, span.Name)
	}
	report(warmGauge, httpserve.Bool(job.Timing.Warm), job.Name)
}
