//go:build linux

package run

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// With nothing on any disk, there is nothing to fill up or to leave behind.
func TestLaunchersStoreIsOnNoDisk(t *testing.T) {
	t.Parallel()
	j := rig.NewJob(t, "--standalone")
	launcher := j.Start()
	j.Workers(1)
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", launcher.PID()))
	j.Must(err)
	var open string
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		open += target + "\n"
	}
	if !strings.Contains(open, "memfd:rankcoord-store") || strings.Contains(open, "/member/") {
		t.Errorf("the launcher has these files open:\n%s", open)
	}
	j.Succeed(launcher)
}

func TestStoreThatDiesClosesItsPortAndSparesTheWorkers(t *testing.T) {
	t.Parallel()
	endpoint := rig.Addr(t)
	j := rig.NewJob(t, "--nnodes", "1", "--rdzv-endpoint", endpoint).
		Script(`echo > "$DIR/saving"; await finish; echo whole > "$DIR/.saved"; mv "$DIR/.saved" "$DIR/saved"`)
	launcher := j.Start()
	j.Read("saving")
	// The limit holds for a file in memory too, so the store's next write fails.
	j.Must(unix.Prlimit(launcher.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
	rig.Start(t, j.Env, rig.Binary("coordctl"), "submit", "--coordinator", endpoint, rig.File(t, "job.yaml", "{name: other, nodes: 1}"))
	rig.Eventually(t, "the coordinator's port to close", func() error {
		if conn, err := net.Dial("tcp", endpoint); err == nil {
			return errors.Join(errors.New("it is open"), conn.Close())
		}
		return nil
	})
	j.Write("finish", "")
	j.Equal("the worker's save", j.Read("saved"), "whole\n")
	if strings.Contains(launcher.Stderr(), "goroutine ") {
		t.Error("the launcher wrote a stack trace")
	}
}
