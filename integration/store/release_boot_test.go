//go:build linux && system

package store

import (
	"slices"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// An agent holds its plans and its devices' faults for one boot, so these agents are shown the recorded boot id.
func TestSystemReleasesAgentsAnswerAloneAndKeepTheirGeneration(t *testing.T) {
	forEachRelease(t, func(r release) {
		addr := rig.Addr(r.T)
		sameBoot := r
		sameBoot.Cluster = r.Under("unshare", "--mount", "sh", "-ec", `mount --bind "$0" /proc/sys/kernel/random/boot_id; exec "$@"`, r.file("boot_id"))
		agents := sameBoot.startAgents("--coordinator", addr)
		gpu2 := agents[1]
		gpu2.AwaitReady()
		r.expect("pod-a", r.Worker(gpu2).Do(r.T, "GET /v1/jobs/train/assignment?local_rank=1").Body, "COORD_AGENT")

		r.StartCoordinator(addr, "--data-dir", r.file("coordd"), "--failure-timeout", "10m").AwaitReady()
		for _, agent := range agents {
			r.RestartAgent(agent) // or it would go on trying etcd's recorded port for two leases
		}
		r.expectSameRanks(gpu2, 3)
		r.Equal("the generation", r.AwaitJob("train", api.Running, 3).Generation, int64(3))
		r.AwaitNode("gpu5", "to keep its device's fault", func(n api.Node) bool {
			return slices.ContainsFunc(n.Devices, func(d api.NodeDevice) bool { return d.Reason == "fell off the bus" })
		})

		r.Exit(gpu2, "train", 3, 2, 1)
		r.expectSameRanks(gpu2, 4)
		r.Equal("the restarts", r.AwaitJob("train", api.Running, 4).Restarts, 2)
	})
}
