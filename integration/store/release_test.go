//go:build linux

package store

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
)

// release is a copy of what testdata/record-release.sh has recorded.
type release struct {
	*rig.Cluster
	dir string
}

func forEachRelease(t *testing.T, test func(release)) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/releases/*.zip")
	if len(files) == 0 {
		t.Fatal("no release has been recorded")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			r := release{rig.NewOpenCluster(t), t.TempDir()}
			archive, err := zip.OpenReader(file)
			r.Must(err)
			defer archive.Close()
			r.Must(os.CopyFS(r.dir, archive))
			test(r)
		})
	}
}

func (r release) file(name string) string { return filepath.Join(r.dir, name) }

// expect checks that an answer has every value that the release gave, but for some fields.
func (r release) expect(name, answer string, except ...string) {
	r.T.Helper()
	var got, want any
	r.Must(json.Unmarshal([]byte(answer), &got))
	r.Must(json.Unmarshal([]byte(rig.Text(r.T, r.file("answers/"+name+".json"))), &want))
	r.Equal(name, narrow(got, want, except), narrow(want, want, except))
}

// narrow cuts a JSON value down to the fields that another has.
func narrow(value, like any, except []string) any {
	switch like := like.(type) {
	case map[string]any:
		all, _ := value.(map[string]any)
		fields := map[string]any{}
		for name := range like {
			if !slices.Contains(except, name) {
				fields[name] = narrow(all[name], like[name], except)
			}
		}
		return fields
	case []any:
		all, _ := value.([]any)
		var items []any
		for i := range min(len(all), len(like)) {
			items = append(items, narrow(all[i], like[i], except))
		}
		return items
	}
	return value
}

func (r release) ctl(args ...string) string { return r.Ctl(append(args, "-o", "json")...).Succeed() }

// serve starts coordd on a folder, and checks its jobs, nodes and events.
func (r release) serve(dir string) {
	r.T.Helper()
	r.Coordinator("--data-dir", dir, "--failure-timeout", "10m")
	r.expect("jobs", r.ctl("jobs"), "revision", "reason")
	r.expect("nodes", r.ctl("nodes"), "usable") // the release called a drained node's devices usable
	r.expect("events", r.ctl("events"))
}

// startAgents starts the five agents on their folders.
func (r release) startAgents(flags ...string) (agents []*rig.Server) {
	for n := 1; n <= 5; n++ {
		name := fmt.Sprint("gpu", n)
		agents = append(agents, r.StartAgent(name, append([]string{"--data-dir", r.file(name), "--label", "pool=a", "--simulate", "gpu=2"}, flags...)...))
	}
	return agents
}

// expectSameRanks waits for a generation, and checks it and its workers' ids against the release's.
func (r release) expectSameRanks(gpu2 *rig.Server, generation int64) {
	r.T.Helper()
	job := r.AwaitJob("train", api.Running, generation)
	changing := []string{"generation", "master_port", "env", "env_defaults", "threads", "interop_threads"}
	r.expect("train-ranks", r.ctl("ranks", "train"), changing...)
	for _, id := range []string{"pod-a", "pod-b"} { // not the order in which they first came
		route := fmt.Sprintf("PUT /v1/jobs/train/workers/%s?wait=90s&after=%d", id, job.Generation-1)
		r.expect(id, r.Worker(gpu2).Do(r.T, route).Body, changing...)
	}
}

// This machine's boot id is not the recorded one, so to the agents it has been rebooted.
func TestReleasesDataOpensAndItsJobGoesOnAfterAReboot(t *testing.T) {
	forEachRelease(t, func(r release) {
		r.serve(r.file("coordd"))
		r.expect("train-ranks", r.ctl("ranks", "train"))
		r.expect("launched-ranks", r.ctl("ranks", "launched"))
		r.expectSameRanks(r.startAgents()[1], 4)
	})
}

func TestReleasesBackupRestoresAndItsJobGoesOn(t *testing.T) {
	forEachRelease(t, func(r release) {
		r.Start("coordd", "restore", r.file("backup.db"), "--data-dir", r.file("restored")).Succeed()
		r.serve(r.file("restored"))
		r.expectSameRanks(r.startAgents()[1], 4)
	})
}
