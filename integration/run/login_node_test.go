//go:build linux && system

package run

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestSystemASlurmJobIsSeenFromALoginNode(t *testing.T) {
	netlab.Run(t, func(lab *netlab.Lab) {
		host := lab.AddHost()
		job, state := newSeenJob(t, rig.NewJob(t))
		login := terminal{job}
		// The compute node has another name, and one that needs no name server.
		compute := job.Under(host.Command("unshare", "--uts", "sh", "-c", `echo localhost >/proc/sys/kernel/hostname && exec "$@"`, "-")...)

		launcher := compute.With("SLURM_JOB_ID=4711", "SLURM_JOB_NAME=llama").Start()
		login.shows("status 4711", "running")
		login.shows("logs llama", "hello from 1-0")

		// The port that it has opened gives nothing to a caller with no token.
		files, _ := filepath.Glob(filepath.Join(state, "rankcoord/runs/running/*.json"))
		var record struct{ Addresses []string }
		job.Must(json.Unmarshal([]byte(rig.Text(t, files[0])), &record))
		port := record.Addresses[len(record.Addresses)-1]
		job.Refused(login.start("status", "--coordinator", host.IP+port[strings.LastIndexByte(port, ':'):]), 1, "https")
		job.Succeed(launcher)

		plain := compute.Again()
		launcher = plain.Start()
		plain.Workers(1)
		job.Refused(login.start("status"), 1, "can be seen only on localhost")
		plain.Succeed(launcher)
	})
}
