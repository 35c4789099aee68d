//go:build linux

package deploy

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// This is the procedure in docs/deploying.md.
func TestChangingTheSecretDisturbsNoJob(t *testing.T) {
	for name, size := range map[string]int{"lone": 1, "peers": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, root := rig.NewCluster(t), newConfigRoot(t)
			root.write("/etc/rankcoord/secret", c.Secret)
			c.Env = append(c.Env, "COORD_SECRET_FILE="+root.rebase("/etc/rankcoord/secret"))
			var coordinators []*rig.Server
			if size == 1 {
				coordinators = append(coordinators, c.Coordinator())
			} else {
				coordinators = c.StartPeers(size)
			}
			socket := func(i int) string { return root.rebase(fmt.Sprintf("/run/rankcoord/%d.sock", i)) }
			agents := []*rig.Server{c.Agent("node0", "--socket", socket(0)), c.Agent("node1", "--socket", socket(1))}
			c.Ctl("submit", rig.File(t, "job.yaml", "{name: steady, nodes: 2, device: cpu}"), "--wait").Succeed()

			// A worker holds no secret, and works for as long as a file exists.
			work := rig.File(t, "work", "")
			var workers []*rig.Process
			for i := range agents {
				workers = append(workers, rig.Start(t, rig.Env(t), rig.Binary("coordctl"), "env", "steady", "--local-rank=0", "--agent", socket(i),
					"--", "sh", "-c", `echo working; while [ -e "$0" ]; do sleep 0.1; done`, work))
				workers[i].Await("working")
			}

			for _, coordinator := range coordinators {
				stopUnit(coordinator.Process)
			}
			old := c.Client()
			c.Secret = trust.Generate()
			root.write("/etc/rankcoord/secret", c.Secret)
			for _, agent := range agents {
				stopUnit(agent.Process)
				agent.Restart()
			}
			for _, coordinator := range coordinators {
				coordinator.Restart()
			}

			for _, agent := range agents {
				rig.Eventually(t, agent.Name+" to register again", func() error {
					if strings.Count(agent.Stderr(), "msg=registered") < 2 {
						return fmt.Errorf("its log is %q", agent.Stderr())
					}
					return nil
				})
			}
			c.AwaitJob("steady", api.Running, 1)
			if _, err := old.Jobs(t.Context()); err == nil {
				t.Error("the old secret still works")
			}
			if err := os.Remove(work); err != nil {
				t.Fatal(err)
			}
			for _, worker := range workers {
				worker.Succeed()
			}
			if job := c.AwaitJob("steady", api.Succeeded, 1); job.Generation != 1 {
				t.Errorf("the job ended in generation %d, want 1", job.Generation)
			}
		})
	}
}
