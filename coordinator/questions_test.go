package coordinator

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
)

func TestOnlySupervisedNodesAreWaitedFor(t *testing.T) {
	f := newFixture(t)
	node := f.register("n", nil)
	f.form()
	q := question{job: api.JobRef{Name: "j"}, nodes: []string{"n"}}
	if f.anySupervised(q) {
		t.Error("a node that has never had a supervisor would be waited for")
	}
	f.expect("GET /v1/jobs/j/pids", 200, `"missing":{"n":`)

	node.report.Status.Supervised = true
	f.must(node.Publish(t.Context(), node.report))
	f.must(f.mirror.Sync(t.Context()))
	if !f.anySupervised(q) {
		t.Error("a supervised node would not be waited for")
	}
}
