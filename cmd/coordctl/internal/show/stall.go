package show

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

// stall writes a job's stall and its slow ranks, if it has any.
func stall(w io.Writer, job api.Job, now time.Time) {
	if s := job.Stall; s != nil {
		label := "Stall"
		if s.Verdict == api.VerdictWorking {
			label = "Progress" // it is no warning
		}
		field(w, label, fmt.Sprintf("%s; no rank has advanced for %s", s.Verdict, age(now.Sub(s.Since))), s.Summary)
		for _, c := range s.Culprits {
			field(w, fmt.Sprint("Rank ", c.Rank), join(", ", "on "+c.Node, when(c.PID != 0, fmt.Sprint("pid ", c.PID)), c.Doing))
			frames(w, c.Stack)
		}
		var waits []string
		for _, wait := range s.Waits {
			waits = append(waits, aside(wait.String(), when(wait.Members != "", "ranks "+wait.Members)))
		}
		field(w, "Waiting", append(waits, when(s.MoreWaits > 0, fmt.Sprintf("and %d more", s.MoreWaits)))...)
	}
	var slow []string
	for _, rank := range job.Slow {
		slow = append(slow, rank.String())
	}
	field(w, "Slow", slow...)
}

func frames(w io.Writer, stack []string) {
	for _, frame := range stack {
		linef(w, "    %s", frame)
	}
}

// Stacks writes each stack under the ranks that have it, with the innermost frame first.
func Stacks(w io.Writer, stacks []api.Stack) {
	for i, s := range stacks {
		if i > 0 {
			fmt.Fprintln(w)
		}
		heading := "rank " + s.Ranks
		if s.Count > 1 {
			const widest = 100
			if len(s.Ranks) > widest {
				s.Ranks = s.Ranks[:strings.LastIndexByte(s.Ranks[:widest], ',')] + ",…"
			}
			heading = fmt.Sprintf("ranks %s (%d)%s", s.Ranks, s.Count, when(s.Note != "", ": each"))
		}
		linef(w, "%s", join(" ", heading, s.Note))
		frames(w, s.Frames)
		for _, thread := range s.Threads {
			linef(w, "  another thread")
			frames(w, thread)
		}
	}
}

// LiveGroups writes a row for each group that workers have built, and how each kind sits on the network.
// Unless all is set it shortens long lists, and reports whether that left anything out.
func LiveGroups(w io.Writer, live api.LiveGroups, all bool) (elided bool) {
	t, shown := newTable("COMMUNICATOR", "KIND", "SIZE", "RANKS"), map[string]int{}
	for _, group := range live.Groups {
		if shown[group.Kind]++; shown[group.Kind] > mostGroups && !all {
			elided = true
			continue
		}
		text, cut := members(group, all)
		t.add(group.Comm, group.Kind, len(group.Ranks), text)
		elided = elided || cut
	}
	t.write(w)
	if len(live.Locality) > 0 {
		t = newTable("KIND", "GROUPS", "IN A NODE", "IN A DOMAIN", "CROSSING", "LEAVING")
		for _, l := range live.Locality {
			t.add(l.Kind, l.Groups, l.InNode, l.InDomain, l.Crossing, leaving(l.Tiers))
		}
		fmt.Fprintln(w)
		t.write(w)
	}
	return elided
}
