package agent

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe"
)

func start(t *testing.T, dir, bootID string) (*Node, error) {
	t.Helper()
	prober, err := probe.New(probe.Options{Simulate: "gpu=2"})
	if err != nil {
		t.Fatal(err)
	}
	n, err := NewNode(t.Context(), NodeConfig{Dir: dir, BootID: bootID, Prober: prober, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		n.offer = etcdstore.Seal(&model.Offer{Name: "a", BootID: bootID, Cores: 4})
	}
	return n, err
}

func deliver(t *testing.T, n *Node, generation int64, adjust ...func(*model.Share)) {
	t.Helper()
	share := &model.Share{
		Job: "j", UID: "u", Outline: model.Outline{Generation: generation, WorldSize: 2, Nodes: 1},
		Seat: model.Seat{Node: "a", Offer: n.offer.Hash, Ranks: 2}, Terms: &model.Terms{},
	}
	for _, f := range adjust {
		f(share)
	}
	if err := n.receive(t.Context(), etcdstore.Inbox{Shares: map[string]*model.Share{"u": share}}); err != nil {
		t.Fatal(err)
	}
}

// serving returns the generation that workers get, or 0.
func serving(t *testing.T, n *Node) int64 {
	if g, _ := n.Current(t.Context(), api.JobRef{Name: "j"}); g != nil {
		return g.Number
	}
	return 0
}

func TestHoldingsOutlastARestartButNotAReboot(t *testing.T) {
	dir := t.TempDir()
	n, _ := start(t, dir, "boot")
	deliver(t, n, 3)
	if again, err := start(t, dir, "boot"); err != nil || serving(t, again) != 3 || again.Instance != n.Instance {
		t.Errorf("after a restart it serves generation %d: %v", serving(t, again), err)
	}
	if again, err := start(t, dir, "next boot"); err != nil || serving(t, again) != 0 {
		t.Errorf("after a reboot it serves generation %d: %v", serving(t, again), err)
	}
}

func TestStateInANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := (&stateFile{dir: dir}).write([]byte(`{"format": 2}`)); err != nil {
		t.Fatal(err)
	}
	if _, err := start(t, dir, "boot"); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}

func TestTheGenerationNeverGoesDown(t *testing.T) {
	n, _ := start(t, t.TempDir(), "boot")
	deliver(t, n, 5)
	deliver(t, n, 2)
	if serving(t, n) != 5 || n.ahead()["u"] != 5 {
		t.Errorf("it serves generation %d and reports %v", serving(t, n), n.ahead())
	}
	deliver(t, n, 6, func(s *model.Share) { s.Released = true })
	deliver(t, n, 5)
	if serving(t, n) != 0 || n.ahead()["u"] != 6 {
		t.Errorf("once out of the job it serves generation %d and reports %v", serving(t, n), n.ahead())
	}
}

func TestTheRollHearsOfAnEndThatARestoreHasUndone(t *testing.T) {
	n, _ := start(t, "", "boot")
	deliver(t, n, 1, func(s *model.Share) { s.RollCall, s.Ended = 7, true })
	if ended := n.requests().ended; ended != nil {
		t.Errorf("it reports the ends of %v, which its shares have", ended)
	}
	deliver(t, n, 1, func(s *model.Share) { s.RollCall = 8 })
	if ended := n.requests().ended; len(ended) != 1 || ended[0] != "u" {
		t.Errorf("it reports the ends of %v", ended)
	}
}

func TestGroupsFollowAResize(t *testing.T) {
	n, _ := start(t, "", "boot")
	for generation, world := range []int{2, 2, 6} {
		deliver(t, n, int64(generation+1), func(s *model.Share) { s.WorldSize = world })
		g, err := n.Current(t.Context(), api.JobRef{Name: "j"})
		if err != nil || g.Groups.WorldSize() != world {
			t.Fatalf("generation %d has %d ranks, and got %+v: %v", generation+1, world, g, err)
		}
	}
}
