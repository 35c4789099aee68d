//go:build linux

package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

const (
	databaseFile = "member/snap/db"
	logFile      = "member/wal/0000000000000000-0000000000000000.wal"
)

// expectOneLine waits for coordd to fail, with nothing but one line beside its routine log.
func expectOneLine(c *rig.Cluster, coordd *rig.Process, fragments ...string) {
	c.T.Helper()
	c.Equal("the exit status", coordd.Wait(), 1)
	var lines []string
	for line := range strings.Lines(coordd.Stderr()) {
		if !strings.Contains(line, "level=INFO") {
			lines = append(lines, line)
		}
	}
	if len(lines) != 1 {
		c.T.Fatalf("coordd wrote %d lines, want one: %.3000q", len(lines), lines)
	}
	c.Contains(lines[0], fragments...)
}

func stop(s *rig.Server) {
	s.Signal(unix.SIGTERM)
	s.Succeed()
}

// expectJob starts coordd on a folder, and checks that it has a job.
func expectJob(c *rig.Cluster, dir string, job api.Job) {
	c.T.Helper()
	got, err := c.Coordinator("--data-dir", dir).Client.Job(c.T.Context(), api.JobRef{Name: job.Name})
	c.Must(err)
	c.Equal("the job's uid", got.UID, job.UID)
}

func TestDamagedStoreGetsOneLineWhoseRemedyLosesNothing(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, file string
		size       int64
	}{
		{"an empty log", logFile, 0},
		{"a truncated log", logFile, 700},
		{"an empty database", databaseFile, 0},
		{"a truncated database", databaseFile, 9000},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			c := rig.NewOpenCluster(t).WithCoordinator()
			job, dir := c.Submit("kept", "nodes: 1"), c.Coordd.DataDir
			stop(c.Coordd)
			file := filepath.Join(dir, tc.file)
			c.Must(os.Truncate(file, tc.size))
			damaged := rig.Text(t, file)

			refused := c.Start("coordd", "--listen", rig.Addr(t), "--data-dir", dir)
			expectOneLine(c, refused, dir+" is damaged")
			c.Equal("the damaged file", rig.Text(t, file), damaged)
			if tc.file == databaseFile {
				c.Contains(refused.Stderr(), "move "+file+" aside")
				c.Must(os.Rename(file, filepath.Join(t.TempDir(), "db")))
			} else {
				c.Contains(refused.Stderr(), "coordd restore OLD/"+databaseFile)
				old := dir
				dir = t.TempDir()
				c.Start("coordd", "restore", filepath.Join(old, databaseFile), "--data-dir", dir).Succeed()
			}
			expectJob(c, dir, job)
		})
	}
}

func TestDamagedPeerCopiesTheStoreFromTheOthers(t *testing.T) {
	t.Parallel()
	c := rig.NewOpenCluster(t)
	addrs := []string{rig.Addr(t), rig.Addr(t), rig.Addr(t)}
	peers := "--peers=" + strings.Join(addrs, ",")
	var last *rig.Server
	for _, addr := range addrs {
		last = c.StartCoordinator(addr, peers)
	}
	last.AwaitReady()
	c.Coordd.AwaitReady()
	job := c.Submit("kept", "nodes: 1")
	stop(last)
	for _, file := range []string{logFile, databaseFile} {
		c.Must(os.Truncate(filepath.Join(last.DataDir, file), 700))
		expectOneLine(c, c.Start("coordd", "--listen", last.Addr, "--data-dir", last.DataDir, peers), file[:10], "while the other peers run")
	}
	fresh := c.StartCoordinator(last.Addr, peers)
	fresh.AwaitReady()
	got, err := fresh.Client.Job(t.Context(), api.JobRef{Name: job.Name})
	c.Must(err)
	c.Equal("the job's uid", got.UID, job.UID)
}

func TestFailedWriteEndsCoorddInOneLineAndKeepsTheStore(t *testing.T) {
	t.Parallel()
	c := rig.NewOpenCluster(t).WithCoordinator()
	job := c.Submit("kept", "nodes: 1")
	c.Must(unix.Prlimit(c.Coordd.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
	c.Ctl("submit", rig.File(t, "job.yaml", "{name: more, nodes: 1}"))
	expectOneLine(c, c.Coordd.Process, "file too large", "with the folder as it is")
	expectJob(c, c.Coordd.DataDir, job)
}
