package planner

import (
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

func TestADecisionThatBreaksAPromiseIsRefused(t *testing.T) {
	w := newWorld(t)
	w.addAll(2, "a", "b", "c")
	w.submit("{name: fixed, nodes: 2, procs_per_node: 1}")
	w.submit(`{name: elastic, min_nodes: 1, max_nodes: 2, procs_per_node: 1, select: {names: "b,c"}}`)
	w.expect("fixed", api.Running, 1, "a b")
	w.expect("elastic", api.Running, 1, "b c")
	w.add("twin", 0, func(o *model.Offer) { o.Devices = w.machines["c"].offer.Devices })
	w.settle()
	seat := func(node string, devices ...int) model.Seat {
		return model.Seat{Node: node, Offer: w.state.Nodes[node].Status.Offer, Ranks: len(devices), Devices: devices}
	}

	for _, tt := range []struct {
		job        string
		generation int64
		seats      []model.Seat
		refusal    string
	}{
		{"fixed", 2, []model.Seat{seat("a", 0), seat("b", 0)}, ""},
		{"fixed", 2, []model.Seat{seat("a", 0), seat("c", 1)}, ""},
		{"elastic", 2, []model.Seat{seat("c", 0)}, ""},
		{"fixed", 2, nil, "one content"},
		{"fixed", 2, []model.Seat{seat("a", 0)}, "one content"},
		{"fixed", 1, []model.Seat{seat("a", 0), seat("b", 0)}, "never backward"},
		{"fixed", 2, []model.Seat{seat("b", 0), seat("c", 1)}, "stable ranks"},
		{"fixed", 2, []model.Seat{seat("a", 1), seat("b", 0)}, "stable ranks"},
		{"fixed", 2, []model.Seat{seat("a", 0), seat("c", 0, 1)}, "stable ranks"},
		{"elastic", 2, []model.Seat{seat("c", 0), seat("b", 1)}, "stable ranks"},
		{"fixed", 2, []model.Seat{seat("a", 0), seat("c", 0)}, "one holder"},
		{"fixed", 2, []model.Seat{seat("twin", 1), seat("c", 1)}, "one holder"},
	} {
		record := w.state.Jobs[tt.job]
		j := newJob(w.planner.begin(w.now, w.state, model.Touched{All: true}, w.sight), *newJobMemory(record))
		o := j.unchanged()
		if o.head.Generation = tt.generation; tt.seats != nil {
			o.head.WorldSize, o.head.Nodes = number(tt.seats), len(tt.seats)
			o.plan, _ = model.NewPlan(tt.seats)
		}
		if err := j.checkPromises(o); (err == nil) != (tt.refusal == "") || err != nil && !strings.HasPrefix(err.Error(), tt.refusal) {
			t.Errorf("generation %d of %s on %+v: got %v, want %q", tt.generation, tt.job, tt.seats, err, tt.refusal)
		}
	}
}

func TestARefusedPlanIsNotWritten(t *testing.T) {
	w := newWorld(t)
	var bugs []Bug
	w.bugs, w.slowJob = &bugs, "j"
	w.addAll(1, "a", "b")
	w.submit("{name: j, nodes: 2}")
	w.settle()
	w.slow[0].Run()
	w.slow[0].order = w.slow[0].order[:1]
	w.expect("j", api.Waiting, 0, "")
	w.expectReason("j", "the coordinator cannot plan this job (one content: ")
	if len(bugs) != 1 || len(w.state.Nodes["a"].Shares) != 0 {
		t.Errorf("the bugs to log are %+v, and a has the shares %v", bugs, w.state.Nodes["a"].Shares)
	}
}

func TestAPanicOverOneJobLeavesTheOthersPlanned(t *testing.T) {
	w := fourAndTwoFree(t)
	w.submit("{name: k, nodes: 1}")
	w.expect("k", api.Running, 1, "e")
	var bugs []Bug
	w.bugs = &bugs
	w.exit("j", -1, 1)
	w.state.Nodes["e"].Drained = true
	w.expect("k", api.Running, 2, "f")
	w.expectReason("j", "the coordinator cannot plan this job (runtime error: index out of range")
	w.expect("j", api.Running, 1, "a b c d")
	if len(bugs) != 1 || bugs[0].Job != "j" {
		t.Errorf("the bugs to log are %+v", bugs)
	}
}
