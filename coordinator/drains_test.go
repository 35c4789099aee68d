package coordinator

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// expectNodes checks each listed node's name, and whether it is drained and lost.
func (f *fixture) expectNodes(want string) {
	f.t.Helper()
	nodes, err := f.client.Nodes(f.t.Context())
	f.must(err)
	var got []string
	for _, node := range nodes {
		got = append(got, fmt.Sprint(node.Name, map[bool]string{true: ":drained"}[node.Drained], map[bool]string{true: ":lost"}[node.State == api.Lost]))
	}
	if strings.Join(got, " ") != want {
		f.t.Errorf("the nodes are %v, want %s", got, want)
	}
}

func TestADrainBelongsToTheName(t *testing.T) {
	f := newFixture(t)
	f.register("b", nil)
	first := f.register("a", &model.Launcher{Job: "j", UID: "u", Process: "p"})
	f.expect("PUT /v1/nodes/a,nobody/drain", 404, "no node nobody")
	f.expectNodes("a b")
	f.expect("PUT /v1/nodes/a/drain", 200, "{}")
	f.expectNodes("a:drained b")

	f.must(first.Leave(t.Context(), first.report.Status))
	f.expectNodes("a:drained:lost b")
	f.expect("GET /metrics", 200, "rankcoord_nodes_drained 1\n")

	f.register("a", nil)
	f.register("a-2", &model.Launcher{Job: "k", UID: "v", Process: "q", Machine: "a"})
	f.expectNodes("a:drained a-2:drained b")
	f.expect("GET /metrics", 200, `rankcoord_nodes_undrained{state="ready"} 1`+"\n")
	f.expect("GET /metrics", 200, "rankcoord_nodes_drained 2\n")
	f.expect("DELETE /v1/nodes/a/drain", 200, "{}")
	f.expectNodes("a a-2 b")
}

func TestANameWithFaultsAndNoAgentCanBeUndrained(t *testing.T) {
	f := newFixture(t)
	launcher := f.register("a-2", &model.Launcher{Job: "j", UID: "u", Process: "p", Machine: "a"})
	launcher.report.Faults = map[string]string{"GPU-1": "Xid 79"}
	f.must(launcher.Publish(t.Context(), launcher.report))
	f.must(launcher.Leave(t.Context(), launcher.report.Status))
	f.expectNodes("a:lost")
	f.expect("GET /v1/nodes", 200, "device GPU-1 failed: Xid 79")
	f.expect("DELETE /v1/nodes/a/drain", 200, "{}")
	f.expectNodes("")
}
