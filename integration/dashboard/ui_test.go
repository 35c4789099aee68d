//go:build linux

package dashboard

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestUIReadsFromASecuredClusterAndOpensABrowser(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t)
	cluster.Coordinators = []string{rig.Addr(t)} // one that is down comes first
	cluster.Coordinator()
	browser := rig.File(t, "browser", "#!/bin/sh\necho \"$1 secret=$COORD_SECRET\" >\"$0.log\"\n")
	cluster.Env = append(cluster.Env, "BROWSER="+browser, "COORD_LISTEN=0.0.0.0")

	ui := cluster.Ctl("ui")
	ui.Await("/\n")
	page := strings.TrimSpace(ui.Stdout())
	rig.Eventually(t, "the browser to be given the address and no secret", func() error {
		if log, _ := os.ReadFile(browser + ".log"); string(log) != page+" secret=\n" {
			return fmt.Errorf("it was given %q", log)
		}
		return nil
	})

	for request, want := range map[string]string{"GET ": "<title>rankcoord", "GET v1/jobs": `{"jobs":[]}`, "DELETE v1/jobs/a": "only reads"} {
		cluster.Contains(wire.Caller{URL: page}.Do(t, request).Body, want)
	}
	ui.Signal(syscall.SIGINT)
	ui.Succeed()
}

func TestUIRefusesToStart(t *testing.T) {
	t.Parallel()
	cluster := rig.NewOpenCluster(t)
	cluster.Coordinators = []string{rig.Addr(t)}
	for listen, want := range map[string]struct {
		status int
		reason string
	}{
		"0.0.0.0:0":   {2, "beyond loopback"},
		":0":          {2, "beyond loopback"},
		"localhost:0": {1, "start coordd"},
	} {
		ui := cluster.Ctl("ui", "--no-browser", "--listen", listen)
		if status := ui.Wait(); status != want.status || !strings.Contains(ui.Stderr(), want.reason) || ui.Stdout() != "" {
			t.Errorf("--listen %s: status %d and %q, want %v", listen, status, ui.Stdout()+ui.Stderr(), want)
		}
	}
}
