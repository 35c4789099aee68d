package progress

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// A pause is shown after showAfter if some rank waits for another, and else only if all have been still for idleAfter.
	showAfter, idleAfter = 5 * time.Second, 8 * time.Second
	// connectingAfter is for ranks that are all building a group, which takes a large job a while.
	connectingAfter = time.Minute
	// paceEvery spaces the comparisons of the ranks' paces, which change slowly.
	paceEvery = 2 * time.Second
	// Each change of what is shown is a write to the store, so a stall that has
	// only moved to another line, or a ratio that has changed a little, waits for rewordAfter.
	rewordAfter = 30 * time.Second
	// recentFor is for how long a stall that has ended may explain a worker's time-out. Python takes a while to exit.
	recentFor = 20 * time.Second
	// A node is silent once it has let missedReports go by.
	missedReports = 4
)

// Finding is what a tracker makes of a generation.
type Finding struct {
	Generation int64
	// Stall and Slow are to be shown. They are replaced only when they change.
	Stall *api.Stall
	Slow  []api.SlowRank
	// Recent is the latest stall, though it may have been too short to show.
	Recent *api.Stall
	// Hang is set if the generation has been stalled for longer than it may be, and is the failure to record.
	Hang *api.Exit
}

// Tracker follows one generation's reports.
type Tracker struct {
	world *World
	// members is the number of nodes, and timeout the job's own.
	members int
	timeout api.HangTimeout
	nodes   map[string]heard

	finding Finding
	// shown is when finding.Stall was set, and rated when finding.Slow was.
	shown, rated time.Time
	// recent is when finding.Recent last held, and paced when finding.Slow did.
	recent, paced time.Time
}

// heard is a node's latest report.
type heard struct {
	model.Progress
	at time.Time
}

// NewTracker returns the tracker of a generation, which starts from what an earlier leader has shown of it.
func NewTracker(world *World, members int, timeout api.HangTimeout, shown Finding) *Tracker {
	return &Tracker{world: world, members: members, timeout: timeout, nodes: map[string]heard{}, finding: shown}
}

// Take takes in a member's report.
func (t *Tracker) Take(now time.Time, node string, report model.Progress) {
	t.nodes[node] = heard{report, now}
	t.world.Add(node, report)
}

// Judge returns the finding as of now.
func (t *Tracker) Judge(now time.Time) Finding {
	f := &t.finding
	pause, known := t.pause(now)
	if !known {
		return *f
	}
	if now.Sub(t.paced) >= paceEvery {
		if slow := Slow(t.world, f.Slow); !slices.EqualFunc(byRank(slow), byRank(f.Slow), alike) || now.Sub(t.rated) >= rewordAfter {
			f.Slow, t.rated = slow, now
		}
		t.paced = now
	}
	if now.Sub(t.recent) > recentFor {
		f.Recent = nil
	}
	if f.Hang = nil; pause.length == 0 || !t.world.watched() {
		f.Stall = nil
		return *f
	}

	stall := Judge(t.world)
	stall.Since = pause.since.UTC()
	if f.Recent == nil || pause.length >= showAfter || stall.Since.Sub(f.Recent.Since) < model.QuietAfter/2 {
		f.Recent, t.recent = &stall, now
	}
	if limit := t.limit(stall.Verdict, pause); limit > 0 && pause.length >= limit {
		f.Hang = t.hang(stall, limit)
	}
	switch {
	case f.Hang == nil && !worthShowing(stall, pause.length):
		f.Stall = nil
	case !stall.Same(f.Stall), f.Stall.Summary != stall.Summary && now.Sub(t.shown) >= rewordAfter:
		f.Stall, t.shown = &stall, now
	}
	return *f
}

func worthShowing(stall api.Stall, length time.Duration) bool {
	if len(stall.Waits) == 0 && stall.Verdict != api.VerdictStopped {
		return length >= idleAfter && stall.Verdict != api.VerdictWorking // long steps are no news
	}
	if stall.Verdict == api.VerdictNetwork && slices.Contains([]string{joining, "new_group"}, stall.Waits[0].Operation) {
		return length >= connectingAfter
	}
	return length >= showAfter
}

func byRank(slow []api.SlowRank) []api.SlowRank {
	return slices.SortedFunc(slices.Values(slow), func(a, b api.SlowRank) int { return cmp.Compare(a.Rank, b.Rank) })
}

func alike(a, b api.SlowRank) bool {
	return a.Rank == b.Rank && math.Abs(1/a.Ratio-1/b.Ratio) < keptLead
}

// pause is a time in which no rank has advanced.
type pause struct {
	since time.Time
	// length is the least that any node has measured, so that a lost report cannot lengthen it. It is 0 if some rank advances.
	length time.Duration
	// longest is the longest that the job has had before.
	longest  time.Duration
	timeouts []api.HangTimeout
}

// pause returns the present one, if every member has been heard from. The ranks of a node that has fallen silent count as stopped.
func (t *Tracker) pause(now time.Time) (p pause, known bool) {
	p.length, p.timeouts = math.MaxInt64, []api.HangTimeout{t.timeout}
	for name, n := range t.nodes {
		if p.longest = max(p.longest, n.Longest); !slices.Contains(p.timeouts, n.HangTimeout) {
			p.timeouts = append(p.timeouts, n.HangTimeout)
		}
		if now.Sub(n.at) > missedReports*n.Within {
			t.world.Add(name, silenced(n.Progress))
			continue
		}
		if p.length, known = min(p.length, n.Quiet), true; n.at.Add(-n.Quiet).After(p.since) {
			p.since = n.at.Add(-n.Quiet)
		}
	}
	return p, known && len(t.nodes) >= t.members
}

func silenced(report model.Progress) (silent model.Progress) {
	for _, r := range report.Ranks {
		silent.Ranks = append(silent.Ranks, model.RankProgress{Rank: r.Rank, Stage: r.Stage, Activity: model.Stopped, Doing: "has a supervisor that has fallen silent"})
	}
	return silent
}

// watched reports whether a pause means anything. It does not in a job that makes
// no use of torch.distributed, nor once some ranks have finished and nobody waits.
func (w *World) watched() bool {
	var joined, ending bool
	for i := range w.ranks {
		r := &w.ranks[i]
		if r.Operation != nil {
			return true
		}
		joined, ending = joined || r.Stage != model.Unjoined, ending || r.Stage == model.Left || r.Activity == model.Exited
	}
	return joined && !ending
}
