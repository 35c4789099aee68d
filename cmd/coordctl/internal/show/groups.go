package show

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

const (
	// kindWidth is about how much of a row Kinds fills with groups.
	kindWidth = 64
	// mostGroups is how many rows Groups gives a kind, unless asked for all.
	mostGroups = 64
)

// Kinds writes a row for each kind of group, with as many of its groups as fit.
// It reports whether it left anything out.
func Kinds(w io.Writer, m *groups.Map) (elided bool) {
	t := newTable("KIND", "GROUPS", "SIZE", "RANKS")
	var lone []string
	for _, kind := range m.Kinds() {
		count, size := m.Shape(kind)
		if size == 1 && count == m.WorldSize() && count > 1 {
			lone = append(lone, kind)
			continue
		}
		text, shown := "", 0
		for group := range m.OfKind(kind) {
			members, cut := numbers(group.Ranks)
			if shown > 0 && len(text)+len(members) > kindWidth {
				break
			}
			text, shown, elided = join(" ", text, "["+members+"]"), shown+1, elided || cut
		}
		if shown < count {
			text, elided = fmt.Sprintf("%s and %d more", text, count-shown), true
		}
		t.add(kind, count, size, text)
	}
	t.write(w)
	if len(lone) > 0 {
		fmt.Fprintln(w)
		linef(w, "Each rank is a group of its own in: %s", join(", ", lone...))
	}
	return elided
}

// Groups writes a row for each group. Unless all is set it shortens long lists,
// and reports whether that left anything out.
func Groups(w io.Writer, m *groups.Map, all bool) (elided bool) {
	writeRows(w, []string{"COMMUNICATOR", "KIND", "SIZE", "RANKS"}, func(yield func([]string) bool) {
		for _, kind := range m.Kinds() {
			count, size := m.Shape(kind)
			row, shown := []string{"", kind, strconv.Itoa(size), ""}, 0
			for group := range m.OfKind(kind) {
				var cut bool
				full := shown == mostGroups && !all
				if full {
					row[0], row[3], cut = fmt.Sprintf("(%d more)", count-shown), "", true
				} else {
					row[0] = group.Comm
					row[3], cut = members(group, all)
				}
				if shown, elided = shown+1, elided || cut; !yield(row) {
					return
				}
				if full {
					break
				}
			}
		}
	})
	return elided
}

// RankGroups is Groups for the groups that hold one rank.
func RankGroups(w io.Writer, m *groups.Map, rank int, all bool) (elided bool) {
	t := newTable("COMMUNICATOR", "KIND", "SIZE", "GROUP RANK", "RANKS")
	for _, group := range m.Of(rank) {
		text, cut := members(group, all)
		t.add(group.Comm, group.Kind, len(group.Ranks), slices.Index(group.Ranks, rank), text)
		elided = elided || cut
	}
	t.write(w)
	if len(t.rows) == 0 {
		linef(w, "rank %d is in no such group", rank)
	}
	return elided
}

func members(group groups.Group, all bool) (text string, cut bool) {
	if all {
		return hostlist.Ranges(group.Ranks), false
	}
	return numbers(group.Ranks)
}
