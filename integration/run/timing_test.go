//go:build linux

package run

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestARestartSaysWhereItsTimeWent(t *testing.T) {
	t.Parallel()
	j, c := rig.NewStandingJob(t, "2", "--max-restarts", "1")
	j = j.Script(`trap 'sleep 0.3; exit 1' TERM` + rig.Puppet)
	first, second := j.Launch("a"), j.Launch("b")
	j.Workers(1)
	j.Exit(1, 1, 1)
	timing := c.AwaitJobThat("llama", "has timed its restart", func(job api.Job) bool {
		return job.Generation == 2 && job.Timing.Starting > 0
	}).Timing
	if timing.Stopping < 0.3 || timing.Warm {
		t.Errorf("a cold start after a worker that took 0.3 s to stop is %+v", timing)
	}
	first.Await("starting cold: only a command that is Python itself")
	j.Contains(c.Ctl("status", "llama").Succeed(), timing.String())
	j.Contains(c.Admin().Do(t, "GET /metrics").Body, `rankcoord_job_start_seconds{job_name="llama",step="stopping"}`, `rankcoord_job_start_warm{job_name="llama"} 0`)

	events, err := c.Client().Events(t.Context(), "llama", 0, 0)
	j.Must(err)
	var timings []api.Timing
	for _, event := range events {
		if event.Type == api.EventGeneration {
			timings = append(timings, event.Timing)
		}
	}
	if len(timings) != 2 || timings[1] != timing {
		t.Errorf("the generations' events have %+v, and the job %+v", timings, timing)
	}
	j.Succeed(first, second)
}
