package progress

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/model"
)

// scene makes a report from a line for each rank: an activity, "absent", "init", "wait", "send PEER", "recv PEER",
// or "COLLECTIVE MEMBERS". An activity may go before an operation, and "unusual" after a collective.
func scene(lines ...string) model.Progress {
	var report model.Progress
	for number, line := range lines {
		r := model.RankProgress{Rank: number, Stage: model.Communicating, Activity: model.Blocked, PID: 100 + number}
		words := strings.Fields(line)
		if slices.Contains([]model.Activity{model.Still, model.Busy, model.Stopped, model.Debugging, model.Exited}, model.Activity(words[0])) {
			r.Activity, words = model.Activity(words[0]), append(words[1:], "")
		}
		switch words[0] {
		case "":
			r.Stack = []string{"lib/python3.12/queue.py:9 in get", "train.py:16 in load"}
		case "absent":
			r.Stage, r.Activity = model.Unjoined, model.Still
		case "init":
			r.Stage, r.Operation = model.Joining, &model.Operation{Name: joining}
		case "wait":
			r.Operation = &model.Operation{Name: "Work.wait"}
		case "send", "recv":
			peer, _ := strconv.Atoi(words[1])
			r.Operation = &model.Operation{Name: words[0], Peer: &peer}
		default:
			name, members, _ := strings.Cut(words[1], "=")
			r.Operation = &model.Operation{Name: words[0], Sequence: 7, Group: len(report.Groups), Unusual: slices.Contains(words, "unusual")}
			report.Groups = append(report.Groups, model.ProcessGroup{Name: name, Label: name, Members: members})
		}
		report.Ranks = append(report.Ranks, r)
	}
	return report
}

func worldOf(report model.Progress) *World {
	w := NewWorld(len(report.Ranks), nil)
	w.Add("n", report)
	return w
}

func TestJudge(t *testing.T) {
	const all, other = "all_reduce dp=0-3", "all_reduce other=0-3"
	for name, c := range map[string]struct {
		ranks    []string
		verdict  api.Verdict
		culprits string
	}{
		"asleep":                         {[]string{all, all, "still", all}, api.VerdictStalled, "2"},
		"saving":                         {[]string{"busy", all, all, all}, api.VerdictWorking, "0"},
		"debugging":                      {[]string{all, "debugging", all, all}, api.VerdictWorking, "1"},
		"one polls for another's file":   {[]string{"busy", "still", all, all}, api.VerdictWorking, "0"},
		"stopped beside one that saves":  {[]string{"busy", all, all, "stopped"}, api.VerdictStopped, "3"},
		"exited early":                   {[]string{all, all, all, "exited"}, api.VerdictStalled, "3"},
		"absent":                         {[]string{"init", "absent", "init", "init"}, api.VerdictAbsent, "1"},
		"all in init_process_group":      {[]string{"init", "init"}, api.VerdictNetwork, "0-1"},
		"through two groups":             {[]string{"all_reduce a=0,2", "all_reduce b=1,3", "all_reduce c=2,3", "still"}, api.VerdictStalled, "3"},
		"an idle rank is no culprit":     {[]string{"recv 1", "recv 2", "still", "still"}, api.VerdictStalled, "2"},
		"waits with no known peer":       {[]string{"wait", "wait", "still", "exited"}, api.VerdictStalled, "2"},
		"asleep after an async call":     {[]string{"still " + other, all, all, all}, api.VerdictStalled, "0"},
		"skipped":                        {[]string{all, "barrier dp=0-3", all, all}, api.VerdictMismatch, "1"},
		"mismatch with no majority":      {[]string{"all_reduce a=0-1", "broadcast a=0-1"}, api.VerdictMismatch, "0-1"},
		"one of two has skipped":         {[]string{"all_reduce a=0-1", "barrier a=0-1 unusual"}, api.VerdictMismatch, "1"},
		"one of two is in another group": {[]string{"barrier b=0-1 unusual", "barrier a=0-1"}, api.VerdictDeadlock, "0"},
		"a majority outweighs a habit":   {[]string{all + " unusual", all + " unusual", "barrier dp=0-3", all + " unusual"}, api.VerdictMismatch, "2"},
		"gone on to another group":       {[]string{all, all, other, all}, api.VerdictDeadlock, "2"},
		"both receive":                   {[]string{"recv 1", "recv 0", all, all}, api.VerdictDeadlock, "0-1"},
		"a ring, and one that waits":     {[]string{"recv 1", "recv 2", "recv 0", "recv 0"}, api.VerdictDeadlock, "0-2"},
		"a group that all have entered":  {[]string{"all_reduce a=0-1", "all_reduce a=0-1", all, all}, api.VerdictNetwork, "0-1"},
		"a send that is being received":  {[]string{"send 1", "recv 0", all, all}, api.VerdictNetwork, "0-1"},
		"nobody waits":                   {[]string{"still", "still"}, api.VerdictStalled, "0-1"},
		"a peer outside the world":       {[]string{"recv 9", "still"}, api.VerdictStalled, "1"},
		"everybody waits for who knows?": {[]string{"wait", "wait"}, api.VerdictDeadlock, "0-1"},
	} {
		if got := Judge(worldOf(scene(c.ranks...))); got.Verdict != c.verdict || got.Ranks != c.culprits {
			t.Errorf("%s: got %s by %s, want %s by %s (%s)", name, got.Verdict, got.Ranks, c.verdict, c.culprits, got.Summary)
		}
	}
}

func TestARankThatIsPastACollectiveIsNotMissingFromIt(t *testing.T) {
	report := scene("gather dp=0-2", "still", "still")
	report.Ranks[1].Finished = map[int]int64{0: 7}
	const want = "rank 2 is stalled: on n, pid 102, at train.py:16 in load; rank 0 waits for 2 in gather of group dp"
	if got := Judge(worldOf(report)).Summary; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOneSideOfAMismatchWaitsForTheOther(t *testing.T) {
	for want, ranks := range map[string][]string{
		"rank 0 waits for 1 in barrier of group a":        {"barrier a=0-1", "all_reduce a=0-1"},
		"ranks 1-2 wait for 0,3 in all_reduce of group a": {"barrier a=0-3", "all_reduce a=0-3", "all_reduce a=0-3", "still"},
	} {
		if got := Judge(worldOf(scene(ranks...))).Summary; !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}

func TestAnyRankOfALayoutIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		parallel := groups.Parallel{TP: 1 + random.IntN(4), PP: 1 + random.IntN(4)}
		size := parallel.TP * parallel.PP * (2 + random.IntN(300))
		culprit, w := random.IntN(size), NewWorld(size, nil)
		for node, report := range simulate(parallel, size, culprit) {
			w.Add(fmt.Sprint("n", node), report)
		}
		stall := Judge(w)
		if stall.Verdict != api.VerdictStalled || stall.Ranks != strconv.Itoa(culprit) || stall.Waits[0].For != stall.Ranks {
			t.Fatalf("%+v of %d ranks with rank %d asleep: %s", parallel, size, culprit, stall.Summary)
		}
		if text, _ := json.Marshal(stall); len(text) > 16<<10 {
			t.Fatalf("the stall has %d bytes", len(text))
		}
	}
}
