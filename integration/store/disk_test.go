//go:build linux && system

package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

// smallDisk returns the path of a tmpfs with some mount options, such as "size=16m".
// The mount is in a namespace of its own, and goes with the test.
func smallDisk(t testing.TB, options string) string {
	t.Helper()
	dir := t.TempDir()
	holder := rig.Start(t, nil, "unshare", "--mount", "sh", "-ec", `mount -t tmpfs -o "$0" none "$1"; echo mounted; exec sleep infinity`, options, dir)
	holder.Await("mounted")
	return fmt.Sprintf("/proc/%d/root%s", holder.PID(), dir)
}

// fill uses up the space of a smallDisk, until free is called.
func fill(t testing.TB, disk string) (free func()) {
	t.Helper()
	f, err := os.Create(filepath.Join(disk, "filler"))
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) || f.Close() != nil {
		t.Fatalf("filling %s: %v", disk, err)
	}
	return func() { _ = os.Remove(f.Name()) }
}

func TestSystemFullDiskCostsNothing(t *testing.T) {
	t.Parallel()
	c, disk := rig.NewOpenCluster(t), smallDisk(t, "size=20m")
	dir := filepath.Join(disk, "coordd")
	start := func() *rig.Process { return c.Start("coordd", "--listen", rig.Addr(t), "--data-dir", dir) }
	full := []string{"no space left on device", "free some space"}

	t.Log("at the first start")
	free := fill(t, disk)
	expectOneLine(c, start(), full...)
	free()

	t.Log("in a backup, and in a restore")
	coordd := c.Coordinator("--data-dir", dir)
	job := c.Submit("kept", "nodes: 1")
	backup, other := filepath.Join(t.TempDir(), "backup.db"), smallDisk(t, "size=20m")
	c.Start("coordd", "backup", backup, "--listen", coordd.Addr).Succeed()
	free = fill(t, other)
	expectOneLine(c, c.Start("coordd", "backup", filepath.Join(other, "backup.db"), "--listen", coordd.Addr), full...)
	restore := []string{"restore", backup, "--data-dir", filepath.Join(other, "coordd")}
	expectOneLine(c, c.Start("coordd", restore...), full...)
	free()
	c.Start("coordd", restore...).Succeed()

	t.Log("while it runs")
	free = fill(t, disk)
	for i := 0; ; i++ {
		spec := fmt.Sprintf("{name: big%d, nodes: 1, env: {A: %s}}", i, strings.Repeat("a", 10000))
		answer, err := c.Admin().Try(t, fmt.Sprint("PUT /v1/jobs/big", i), spec)
		if err != nil || answer.Status != 201 {
			break
		}
		job = wire.Decode[api.Job](answer) // the last that was acknowledged must be kept
	}
	expectOneLine(c, coordd.Process, full...)

	t.Log("at a later start")
	expectOneLine(c, start(), append(full, "with the folder as it is")...)
	free()
	expectJob(c, dir, job)
}

func TestSystemFolderThatCannotBeWrittenIsNotCalledDamaged(t *testing.T) {
	t.Parallel()
	c := rig.NewOpenCluster(t).WithCoordinator()
	job, dir := c.Submit("kept", "nodes: 1"), c.Coordd.DataDir
	stop(c.Coordd)
	unprivileged := c.Under("setpriv", "--bounding-set=-all", "--inh-caps=-all")
	for _, name := range []string{".", "member", "member/wal", logFile, databaseFile} {
		for _, mode := range []os.FileMode{0, 0o500} {
			c.Must(os.Chmod(filepath.Join(dir, name), mode))
			expectOneLine(c, unprivileged.Start("coordd", "--listen", rig.Addr(t), "--data-dir", dir), "permission denied", "with the folder as it is")
		}
		c.Must(os.Chmod(filepath.Join(dir, name), 0o700))
	}
	expectJob(c, dir, job)

	for options, remedy := range map[string]string{"ro": "for writing", "nr_inodes=5": "free some space"} {
		expectOneLine(c, c.Start("coordd", "--listen", rig.Addr(t), "--data-dir", smallDisk(t, options)), remedy)
	}
}
