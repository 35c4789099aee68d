package planner

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

// Twins is a planner that is told only what has changed, as a leader's is, and beside
// it one that looks at everything in every step. Every test plans through a pair of them.
type Twins struct {
	*Planner
	thorough *Planner
	t        interface{ Fatalf(string, ...any) }
	// searches pairs the planner's unfinished searches with the thorough one's.
	searches map[*Search]*Search
	seen     snapshot
}

// NewTwins is New for a pair.
func NewTwins(t interface{ Fatalf(string, ...any) }, cfg Config, began time.Time) *Twins {
	return &Twins{Planner: New(cfg, began), thorough: New(cfg, began), t: t, searches: map[*Search]*Search{}}
}

// Step fails the test unless both decide exactly the same.
func (p *Twins) Step(now time.Time, state *model.State, sight func(string) model.Sighting) Decision {
	for search, twin := range p.searches {
		if !search.running() {
			twin.Run()
			twin.order = search.order // which a test may have spoilt
			delete(p.searches, search)
		}
	}
	before := p.seen
	p.seen = takeSnapshot(state, sight)
	got := p.Planner.Step(now, state, p.seen.since(before), sight)
	p.thorough.Config = p.Config
	want := p.thorough.Step(now, state, model.Touched{All: true}, sight)
	sameChanges := got.Empty() && want.Empty() || reflect.DeepEqual(got.Changes, want.Changes)
	if !sameChanges || !slices.Equal(got.Ask, want.Ask) || !got.Wake.Equal(want.Wake) || len(got.Searches) != len(want.Searches) {
		p.t.Fatalf("at %v, a step decided\n%s\nand one that looks at everything\n%s", now, describe(got), describe(want))
	}
	for i, search := range got.Searches {
		p.searches[search] = want.Searches[i]
	}
	return got
}

func describe(d Decision) string {
	text := fmt.Sprintf("%+v", d)
	for _, change := range d.Jobs {
		text += fmt.Sprintf("\n\t%+v", change.Head)
	}
	return text
}

// snapshot is enough of a state, and of gossip, to tell later what a coordinator would have found touched.
type snapshot struct {
	nodes map[string]nodeSnapshot
	jobs  map[string]*model.Job
	heads map[string]*model.Head
	runs  map[string]runSnapshot
}

type nodeSnapshot struct {
	model.Node
	sighting model.Sighting
}

type runSnapshot struct {
	done  int
	stop  *model.Stop
	start api.Start
}

func takeSnapshot(state *model.State, sight func(string) model.Sighting) snapshot {
	s := snapshot{nodes: map[string]nodeSnapshot{}, jobs: maps.Clone(state.Jobs), heads: maps.Clone(state.Heads), runs: map[string]runSnapshot{}}
	for id, record := range state.Nodes {
		n := nodeSnapshot{Node: *record}
		if offer := state.Offer(record); offer != nil {
			n.sighting = sight(offer.GossipName())
		}
		n.Shares, n.sighting.At = maps.Clone(n.Shares), time.Time{}
		s.nodes[id] = n
	}
	for uid, run := range state.Runs {
		s.runs[uid] = runSnapshot{len(run.Done), run.Stop, run.Start}
	}
	return s
}

func (s snapshot) since(before snapshot) (touched model.Touched) {
	differences(before.nodes, s.nodes, func(a, b nodeSnapshot) bool {
		touched.All = touched.All || a.Drained != b.Drained || a.DrainReason != b.DrainReason
		return a.sighting == b.sighting && a.Alive == b.Alive && a.Registration == b.Registration && a.Undrained == b.Undrained &&
			a.Verdict == b.Verdict && a.Orders.Extra == b.Orders.Extra && slices.Equal(a.Orders.Spent, b.Orders.Spent) &&
			maps.Equal(a.Shares, b.Shares) && (a.Status == b.Status || reflect.DeepEqual(a.Status, b.Status))
	}, touched.Node)
	differences(before.jobs, s.jobs, same, touched.Job)
	differences(before.heads, s.heads, same, touched.Job)
	differences(before.runs, s.runs, same, touched.Run)
	return touched
}

func same[T comparable](a, b T) bool { return a == b }

func differences[T any](before, after map[string]T, equal func(a, b T) bool, differs func(key string)) {
	for key, was := range before {
		if !equal(was, after[key]) {
			differs(key)
		}
	}
	for key, is := range after {
		if was, known := before[key]; !known && !equal(was, is) {
			differs(key)
		}
	}
}

func TestARestartLooksAtNoOtherJob(t *testing.T) {
	w := newWorld(t)
	for i := range 20 {
		w.addAll(2, fmt.Sprint("a", i), fmt.Sprint("b", i))
		w.submit(fmt.Sprintf("{name: j%d, nodes: 2, select: {names: 'a%[1]d,b%[1]d'}}", i))
	}
	w.submit("{name: waiting, nodes: 2}")
	w.pass(time.Second)

	// A job that is stepped without its memory gets a new one, and a node that is judged gets the store's status back.
	own := w.state.Jobs["j7"].UID
	maps.DeleteFunc(w.planner.jobs, func(uid string, _ *jobMemory) bool { return uid != own })
	marked := map[*model.Status]bool{}
	for _, n := range w.planner.cluster.nodes {
		n.status = new(*n.status)
		marked[n.status] = true
	}
	w.exit("j7", 0, 1)
	w.settle()
	w.expect("j7", api.Running, 2, "a7 b7")
	if len(w.planner.jobs) != 1 {
		t.Errorf("%d jobs were stepped", len(w.planner.jobs))
	}
	for id, n := range w.planner.cluster.byID {
		if again := !marked[n.status]; again != (id == "a7" || id == "b7") {
			t.Errorf("%s was judged again: %v", id, again)
		}
	}
}
