package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const waiting = "all_reduce dp=0-1"

// pausing is a job with a node for each rank, all of which last advanced at the epoch.
type pausing struct {
	*Tracker
	longest time.Duration
}

func newPausing(timeout api.HangTimeout) *pausing {
	return &pausing{Tracker: NewTracker(NewWorld(2, nil), 2, timeout, Finding{Generation: 1})}
}

// after has some nodes report a scene, and returns the finding.
func (p *pausing) after(quiet time.Duration, ranks ...string) Finding {
	whole := scene(ranks...)
	for i := range ranks {
		report := model.Progress{Within: paceWindow, Quiet: quiet, Longest: p.longest, Groups: whole.Groups, Ranks: whole.Ranks[i : i+1]}
		p.Take(epoch.Add(quiet), string(rune('a'+i)), report)
	}
	return p.Judge(epoch.Add(quiet))
}

const paceWindow = 6 * time.Second

func TestAStallIsShownOnceAndEndsNothingByDefault(t *testing.T) {
	p := newPausing("")
	if f := p.after(3*time.Second, waiting, "still"); f.Stall != nil || f.Recent == nil {
		t.Errorf("after 3 s: %+v", f)
	}
	first := p.after(5*time.Second, waiting, "still").Stall
	if first == nil || !first.Since.Equal(epoch) {
		t.Fatalf("after 5 s: %+v", first)
	}
	if f := p.after(100*time.Hour, waiting, "still"); f.Stall != first || f.Hang != nil {
		t.Errorf("much later: %+v", f)
	}
	p.Take(epoch.Add(100*time.Hour), "b", model.Progress{Within: paceWindow})
	if f := p.Judge(epoch.Add(100 * time.Hour)); f.Stall != nil {
		t.Errorf("once a rank has advanced: %+v", f.Stall)
	}
}

func TestPausesThatMeanNothing(t *testing.T) {
	for name, c := range map[string]struct {
		timeout api.HangTimeout
		ranks   []string
	}{
		"a long step":                       {"", []string{"busy", "busy"}},
		"no use of torch.distributed":       {"10s", []string{"absent", "absent"}},
		"the last rank uploads its results": {"10s", []string{"still", "exited"}},
		"a node has yet to report":          {"10s", []string{waiting}},
	} {
		if f := newPausing(c.timeout).after(time.Hour, c.ranks...); f.Stall != nil || f.Hang != nil {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestHangTimeouts(t *testing.T) {
	for name, c := range map[string]struct {
		timeout        api.HangTimeout
		ranks          []string
		longest, limit time.Duration
	}{
		"fixed":                          {"10s", []string{waiting, "still"}, time.Hour, 10 * time.Second},
		"fixed, on a loop without end":   {"10s", []string{waiting, "busy"}, 0, 10 * time.Second},
		"auto":                           {"auto", []string{waiting, "still"}, time.Second, time.Minute},
		"auto, after slow data loading":  {"auto", []string{waiting, "still"}, 50 * time.Second, 150 * time.Second},
		"auto, in a first save":          {"auto", []string{waiting, "busy"}, time.Second, 30 * time.Minute},
		"auto, after a very long save":   {"auto", []string{waiting, "busy"}, 20 * time.Minute, time.Hour},
		"auto, while a rank is starting": {"auto", []string{"init", "absent"}, 0, 10 * time.Minute},
	} {
		p := newPausing(c.timeout)
		p.longest = c.longest
		if hang := p.after(c.limit-time.Millisecond, c.ranks...).Hang; hang != nil {
			t.Errorf("%s: ended early: %+v", name, hang)
		}
		if hang := p.after(c.limit, c.ranks...).Hang; hang == nil || hang.Rank != 1 || hang.Status == 0 || hang.Generation != 1 {
			t.Errorf("%s: at the limit: %+v", name, hang)
		}
	}
	if hang := newPausing("auto").after(100*time.Hour, waiting, "debugging").Hang; hang != nil {
		t.Errorf("auto has ended a debugger: %+v", hang)
	}
}

func TestASilentSupervisorIsTheCulprit(t *testing.T) {
	p := newPausing("")
	p.after(0, "busy", "busy")
	if f := p.after(10*time.Second, waiting); f.Stall != nil {
		t.Errorf("one late report is taken for silence: %+v", f.Stall)
	}
	if stall := p.after(time.Minute, waiting).Stall; stall == nil || stall.Verdict != api.VerdictStopped || stall.Culprits[0].Node != "b" {
		t.Errorf("got %+v", stall)
	}
}

// The first figure is too low, since some of the windows behind it are from before the rank fell behind.
func TestASlowRanksRatioIsCorrected(t *testing.T) {
	tracker := NewTracker(NewWorld(2, nil), 1, "", Finding{})
	for _, c := range []struct {
		at             time.Duration
		working, ratio float64
	}{{0, 0.83, 1.2}, {10 * time.Second, 0.77, 1.2}, {rewordAfter, 0.77, 1.3}} {
		tracker.Take(epoch.Add(c.at), "a", model.Progress{Within: paceWindow, Ranks: []model.RankProgress{
			{Rank: 0, Pace: model.Pace{Working: c.working, Windows: model.PaceWindows}},
			{Rank: 1, Pace: model.Pace{Working: 1, Windows: model.PaceWindows}},
		}})
		if slow := tracker.Judge(epoch.Add(c.at)).Slow; len(slow) != 1 || slow[0].Ratio != c.ratio {
			t.Errorf("after %v: got %v, want a ratio of %v", c.at, slow, c.ratio)
		}
	}
}

func TestBlame(t *testing.T) {
	stall := newPausing("").after(3*time.Second, waiting, "still").Recent
	for output, want := range map[string]int{
		"RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 7000ms for recv operation to complete": 1,
		"[Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE)":                     1,
		"torch.distributed.DistStoreError: Timed out after 6 seconds waiting for clients. 1/2 clients joined.":            1,
		"RuntimeError: DataLoader timed out after 5 seconds":                                                              0,
		"TimeoutError: timed out waiting for the bucket":                                                                  0,
		"ZeroDivisionError: division by zero":                                                                             0,
	} {
		got := Blame(api.Exit{Status: 1, Output: output}, stall)
		if got.Rank != want || !strings.HasPrefix(got.Output, output) || strings.Contains(got.Output, "train.py:16") != (want == 1) {
			t.Errorf("%s: got %+v", output, got)
		}
	}
}
