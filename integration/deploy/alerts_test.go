//go:build linux && system

package deploy

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
)

func TestSystemEachAlertFiresWhenItShould(t *testing.T) {
	t.Parallel()
	const cases = "testdata/alerts.yaml"
	rules := rig.Root("configs/prometheus-alerts.yaml")
	rig.Tool(t, "", "promtool", "check", "rules", "--lint-fatal", rules)
	rig.Tool(t, "", "promtool", "test", "rules", cases)

	tested, manual := rig.Text(t, cases), rig.Text(t, rig.Root("docs/monitoring.md"))
	for _, match := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rig.Text(t, rules), -1) {
		if alert := match[1]; !strings.Contains(tested, `alertname="`+alert+`"`) || !strings.Contains(manual, "`"+alert+"`") {
			t.Errorf("%s must fire in %s, and be in docs/monitoring.md", alert, cases)
		}
	}
}

func TestSystemPrometheusAcceptsTheMetrics(t *testing.T) {
	t.Parallel()
	c := rig.NewOpenCluster(t).WithCoordinator()
	agent := c.Agent("gpu1", "--simulate", "gpu=2")
	c.Form("llama", "gpu1", "nodes: 1")
	for _, server := range []*rig.Server{c.Coordd, agent} {
		scrape := wire.Caller{URL: "http://" + server.Addr}.Do(t, "GET /metrics").Body
		c.Contains(scrape, `rankcoord_http_requests_total{route="GET /v1/jobs",status="500"} 0`)
		_, err := rig.Program{Argv: []string{"promtool", "check", "metrics"}, Stdin: strings.NewReader(scrape)}.Output(t)
		c.Must(err)
	}
}
