//go:build linux

package api

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestMetricsFollowTheClusterAndServeTheAlerts(t *testing.T) {
	t.Parallel()
	cluster := rig.NewOpenCluster(t)
	coordd := cluster.Coordinator()
	agent := cluster.Agent("node-one", "--simulate", "gpu=4,conditions="+rig.File(t, "conditions", "3 failed it fell off the bus\n"))
	for _, spec := range []api.JobSpec{{Name: "a", Nodes: 1, ProcsPerNode: 3}, {Name: "b", Nodes: 2}} {
		if _, err := coordd.Client.Submit(t.Context(), spec); err != nil {
			t.Fatal(err)
		}
	}
	job := api.JobRef{Name: "a"}
	agent.Fetch(api.Worker{Job: job})
	if err := agent.Client.Exit(t.Context(), job, api.Exit{Generation: 1, Status: 1}); err != nil {
		t.Fatal(err)
	}
	agent.Fetch(api.Worker{Job: job, After: 1})

	ofCluster := awaitSeries(t, coordd,
		`rankcoord_leader 1`, `rankcoord_store_up 1`, `rankcoord_coordinators 1`,
		`rankcoord_jobs{state="running"} 1`, `rankcoord_jobs{state="waiting"} 1`, `rankcoord_jobs{state="failed"} 0`,
		`rankcoord_job_state{job_name="a",state="running"} 1`, `rankcoord_job_state{job_name="b",state="running"} 0`,
		`rankcoord_job_generation{job_name="a"} 2`, `rankcoord_job_restarts_total{job_name="a"} 1`,
		`rankcoord_job_ranks{job_name="a"} 3`, `rankcoord_job_unfetched_ranks{job_name="a"} 2`,
		`rankcoord_nodes{state="ready"} 1`, `rankcoord_devices{health="free"} 3`, `rankcoord_devices{health="failed"} 1`)
	ofAgent := awaitSeries(t, agent,
		`rankcoord_agent_registered 1`, `rankcoord_agent_devices{health="failed"} 1`, `rankcoord_agent_job_generation{job_name="a"} 2`)
	for _, scrape := range []string{ofCluster, ofAgent} {
		if strings.Contains(scrape, agent.Name) || !strings.Contains(scrape, "\ngo_goroutines ") || !strings.Contains(scrape, "\nprocess_open_fds ") {
			t.Errorf("want the runtime's and the process's metrics, and no series for each node:\n%s", scrape)
		}
	}
	checkAlertsAgainst(t, ofCluster+ofAgent)
	checkMetricsAreDocumented(t, ofCluster+ofAgent)

	if err := coordd.Client.Delete(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	if scrape := awaitSeries(t, coordd, `rankcoord_jobs{state="running"} 0`); strings.Contains(scrape, `job_name="a"`) {
		t.Errorf("a deleted job still has series:\n%s", scrape)
	}
}

// awaitSeries returns the first scrape that has all the lines.
func awaitSeries(t *testing.T, server *rig.Server, lines ...string) (scrape string) {
	t.Helper()
	rig.Eventually(t, "the metrics of "+server.Addr, func() error {
		answer, err := wire.Caller{URL: "http://" + server.Addr}.Try(t, "GET /metrics")
		scrape = answer.Body
		for _, line := range lines {
			if !strings.Contains(scrape, "\n"+line+"\n") {
				err = errors.Join(err, fmt.Errorf("there is no line %s", line))
			}
		}
		return err
	})
	return scrape
}

func checkAlertsAgainst(t *testing.T, scrape string) {
	text, err := os.ReadFile(rig.Root("configs", "prometheus-alerts.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	if err := yaml.Unmarshal(text, &file); err != nil || len(file.Groups) == 0 {
		t.Fatalf("no groups of alerts: %v", err)
	}
	// A status is the one value that has no series until it has happened.
	selector := regexp.MustCompile(`(rankcoord_\w+)(?:\{(status=|\w+!?="\w+"))?`)
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			selectors := selector.FindAllStringSubmatch(rule.Expr, -1)
			if len(selectors) == 0 {
				t.Errorf("%s uses none of rankcoord's metrics", rule.Alert)
			}
			for _, s := range selectors {
				series := regexp.MustCompile(`(?m)^` + s[1] + `\b.*` + strings.Replace(s[2], "!", "", 1))
				if !series.MatchString(scrape) {
					t.Errorf("%s uses %s, which nothing serves", rule.Alert, s[0])
				}
			}
		}
	}
}

func checkMetricsAreDocumented(t *testing.T, scrape string) {
	manual, err := os.ReadFile(rig.Root("docs", "monitoring.md"))
	if err != nil {
		t.Fatal(err)
	}
	names := func(pattern, text string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	served, documented := names(`# TYPE (rankcoord_\w+)`, scrape), names("\\| `(rankcoord_\\w+)`", string(manual))
	if !slices.Equal(served, documented) {
		t.Errorf("the programs serve\n%v\nand docs/monitoring.md lists\n%v", served, documented)
	}
}
