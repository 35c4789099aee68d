//go:build linux

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

func TestDemoShowsFourWorkersAndTheirGroups(t *testing.T) {
	t.Parallel()
	printed := startDemo(t, filepath.Dir(rig.Binary("coordd"))).Succeed()
	wanted := []string{"$ coordctl groups demo", "[0,2] [1,3]", "succeeded"}
	for rank := range 4 {
		wanted = append(wanted, fmt.Sprintf("rank %d of 4: device cuda:%d on node %d\n  RANK=%[1]d  LOCAL_RANK=%[2]d  WORLD_SIZE=4  CUDA_VISIBLE_DEVICES=0,1  MASTER_ADDR=127.0.0.1",
			rank, rank%2, rank/2))
	}
	for _, want := range wanted {
		if !strings.Contains(printed, want) {
			t.Errorf("the demo did not print %q", want)
		}
	}
}

func TestDemoLeavesNothingAfterCtrlC(t *testing.T) {
	t.Parallel()
	// This coordctl holds the demo still once its servers are up.
	bin := filepath.Dir(rig.File(t, "coordctl", fmt.Sprintf("#!/bin/sh\n"+`[ "$1" = submit ] && echo held && exec sleep 200; exec '%s' "$@"`, rig.Binary("coordctl"))))
	for _, server := range []string{"coordd", "coord-agent"} {
		if err := os.Symlink(rig.Binary(server), filepath.Join(bin, server)); err != nil {
			t.Fatal(err)
		}
	}
	demo := startDemo(t, bin)
	demo.Await("held")
	if err := syscall.Kill(-demo.PID(), syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if status := demo.Wait(); status != 130 {
		t.Errorf("the demo exited with %d, want 130", status)
	}
}

// startDemo starts the demo as a terminal's job, for a user whose settings
// would all break it, and checks in the end that it has left nothing.
func startDemo(t *testing.T, bin string) *rig.Process {
	tmp, home := t.TempDir(), t.TempDir()
	if err := os.CopyFS(home, fstest.MapFS{"rankcoord/secret": {Data: []byte("weak")}}); err != nil {
		t.Fatal(err)
	}
	env := append(rig.Env(t), "TMPDIR="+tmp, "XDG_CONFIG_HOME="+home,
		"COORD_SECRET=weak", "COORD_CONFIG="+filepath.Join(home, "missing"), "COORD_LOG_FORMAT=json", "CUDA_VISIBLE_DEVICES=")
	demo := rig.Start(t, env, "setsid", "env", "--default-signal=INT", rig.Root("scripts/demo.sh"), bin)
	t.Cleanup(func() {
		if err := syscall.Kill(-demo.PID(), syscall.SIGKILL); err == nil {
			t.Error("the demo left processes running")
		}
		if left, _ := os.ReadDir(tmp); len(left) > 0 {
			t.Errorf("the demo left %v", left)
		}
	})
	return demo
}
