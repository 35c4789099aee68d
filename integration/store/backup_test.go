//go:build linux

package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
)

func TestRestoredBackupNeverTakesAGenerationBack(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t)
	coordinator := c.Coordinator("--failure-timeout=6s") // agents notice a restore when they next renew
	agents := trial.StartAgents(c, 4)
	tr := trial.New(c, append(agents, coordinator),
		api.JobSpec{Name: "still", Nodes: 2, ProcsPerNode: 1, Select: api.Select{Names: "node[1-2]"}},
		api.JobSpec{Name: "restarted", Nodes: 2, ProcsPerNode: 1, Select: api.Select{Names: "node[1-2]"}},
		api.JobSpec{Name: "moved", Nodes: 1, Select: api.Select{Names: "node[3-4]"}})

	backup := filepath.Join(t.TempDir(), "backup.db")
	coordd := func(command string) *rig.Process {
		return c.Start("coordd", command, backup, "--listen", coordinator.Addr, "--data-dir", coordinator.DataDir)
	}
	tr.Endure("a backup", func(*history.Fault) { coordd("backup").Succeed() })
	tr.Endure("a restart", func(f *history.Fault) { tr.Restart(f, "restarted") })
	tr.Endure("a drain that leaves none of the backup's nodes", func(f *history.Fault) {
		tr.Evict(f, "node3")
		tr.Drain("node3")
	})

	tr.Endure("a restore", func(f *history.Fault) {
		f.Jobs, f.Victims, f.Restored = []string{"restarted", "moved"}, []string{"node4"}, true
		coordinator.Kill()
		if refused := coordd("restore"); refused.Wait() == 0 || !strings.Contains(refused.Stderr(), "not empty") {
			t.Errorf("a restore over a store was not refused: %s", refused.Stderr())
		}
		if err := os.RemoveAll(coordinator.DataDir); err != nil {
			t.Fatal(err)
		}
		coordd("restore").Succeed()
		coordinator.Restart()
	})

	// The node that the backup knows nothing of must let go, or its devices could be in two jobs.
	rig.Eventually(t, "node4 to leave the job", func() error {
		_, err := agents[3].Client.Assignment(t.Context(), api.Worker{Job: api.JobRef{Name: "moved"}}, 0)
		if api.CodeOf(err) != api.CodeWaiting {
			return fmt.Errorf("it answers with the code %q", api.CodeOf(err))
		}
		return nil
	})
	tr.Endure("a restart after the restore", func(f *history.Fault) { tr.Restart(f, "still") })
}
