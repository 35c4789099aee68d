package planner

import (
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// expect checks a job's state, its generation and its nodes in rank order.
func (w *world) expect(job string, state api.JobState, generation int64, nodes string) {
	w.t.Helper()
	w.settle()
	head := w.state.Heads[job]
	var seated []string
	if plan := w.state.Plan(head.UID); plan != nil {
		seated = names(plan.Seats)
	}
	if head.State != state || head.Generation != generation || strings.Join(seated, " ") != nodes {
		w.t.Fatalf("job %s is %s in generation %d on %v (%s), want %s in %d on [%s]",
			job, head.State, head.Generation, seated, head.Reason, state, generation, nodes)
	}
}

func (w *world) expectReason(job, want string) {
	w.t.Helper()
	w.pass(reasonInterval)
	if got := w.state.Heads[job].Reason; !strings.Contains(got, want) {
		w.t.Fatalf("job %s has the reason %q, want %q in it", job, got, want)
	}
}

func (w *world) expectNode(id string, want api.NodeState) {
	w.t.Helper()
	verdict := w.state.Nodes[id].Verdict
	if verdict.State != want && (verdict.State != "" || want != api.Ready) {
		w.t.Fatalf("node %s is %q (%s), want %s", id, verdict.State, verdict.Reason, want)
	}
}

func (w *world) seats(job string) []model.Seat { return w.run(job).Plan.Seats }

// fourAndTwoFree has job j on a, b, c and d, with e and f free.
func fourAndTwoFree(t *testing.T) *world {
	w := newWorld(t)
	w.addAll(2, "a", "b", "c", "d", "e", "f")
	w.submit("{name: j, nodes: 4}")
	w.expect("j", api.Running, 1, "a b c d")
	return w
}
