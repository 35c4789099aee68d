package rankmap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// Check compares the groups that one worker built with those that m plans for
// it. data is the rank's map or its profiler_metadata.json, and m must not have
// been narrowed to some kinds.
//
// Groups are compared by label and members, never by key, and the map may hold
// only some of them. Each difference is one line that starts with name, as does
// the error for data that is neither kind of file.
func Check(m *groups.Map, name string, data []byte) (differences []string, err error) {
	r, err := read(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	rank, ok := r.rank()
	if !ok {
		return nil, fmt.Errorf("%s: cannot tell whose map this is: no group has a group_rank that points into its global_ranks", name)
	}
	found := compareArgs(m, r.args)
	if own := plannedFor(m, rank); own.inOrder == nil {
		found = append(found, fmt.Sprintf("the plan has only ranks 0 to %d", m.WorldSize()-1))
	} else {
		for _, e := range r.entries {
			for _, d := range []string{own.compare(e), comparePlace(e, rank)} {
				if d != "" {
					found = append(found, e.title()+" "+d)
				}
			}
		}
	}
	for _, d := range found {
		differences = append(differences, fmt.Sprintf("%s: rank %d: %s", name, rank, d))
	}
	return differences, nil
}

// sizeKeys lists the keys of distributed_args that are compared with the plan.
func sizeKeys() []string {
	return []string{"world_size", tensorSize, pipelineSize, dataSize, contextSize, expertSize}
}

func compareArgs(m *groups.Map, args map[string]int) (differences []string) {
	planned := parallelSizes(m)
	planned["world_size"] = m.WorldSize()
	for _, key := range sizeKeys() {
		got, given := args[key]
		if want, known := planned[key]; given && known && got != want {
			differences = append(differences, fmt.Sprintf("%s is %d, but the plan has %d", key, got, want))
		}
	}
	return differences
}

// planned holds the groups that one rank should have.
type planned struct {
	inOrder []groups.Group
	byLabel map[string][]int // members, under the labels of every style
}

func plannedFor(m *groups.Map, rank int) planned {
	p := planned{m.Of(rank), make(map[string][]int)}
	for _, style := range []string{"ascend", ""} {
		relabelled, err := m.Relabel(style)
		if err != nil {
			continue // the layout gives that style's labels a meaning of its own
		}
		for _, label := range relabelled.Kinds() {
			p.byLabel[label] = nil // stays so for a kind that leaves this rank out
		}
		for _, g := range relabelled.Of(rank) {
			p.byLabel[g.Kind] = g.Ranks
		}
	}
	return p
}

// compare says how an entry's label and members differ from the plan, if they do.
func (p planned) compare(e entry) string {
	want, known := p.byLabel[e.Label]
	if !known && e.Label == "default_pg" { // PyTorch's own description of the world
		want, known = p.byLabel[groups.DefaultGroup]
	}
	if want != nil && slices.Equal(e.Members, want) {
		return ""
	}
	var alike []string
	for _, g := range p.inOrder {
		if slices.Equal(e.Members, g.Ranks) {
			alike = append(alike, g.Kind)
		}
	}
	var hint string
	if alike != nil {
		hint = "; those are the ranks of " + strings.Join(alike, ", ")
	}
	has := "has ranks " + brief(e.Members)
	switch {
	case want != nil:
		return has + ", but the plan has " + brief(want) + contrast(e.Members, want) + hint
	case known:
		return has + ", but the plan puts this rank in no such group" + hint
	case e.Label != "" && e.Label != "undefined": // the latter is PyTorch's word for no label
		return has + ", but the plan has no such kind of group" + hint
	case alike == nil:
		return has + ", which are those of none of this rank's planned groups"
	default:
		return ""
	}
}

// comparePlace says how an entry's group_rank fails to point at rank, if it does.
func comparePlace(e entry, rank int) string {
	place := slices.Index(e.Members, rank)
	if e.Place == nil || place < 0 || *e.Place == place { // compare reports a rank that is absent
		return ""
	}
	return fmt.Sprintf("has group_rank %d, but this rank is at %d in its global_ranks", *e.Place, place)
}

func (e entry) title() string {
	if e.Label == "" {
		return fmt.Sprintf("unlabelled group %.80q", e.key)
	}
	return fmt.Sprintf("%.80q group %.80q", e.Label, e.key)
}

// contrast points out what sets two lists of ranks apart, which brief may have cut off.
func contrast(got, want []int) string {
	var parts []string
	if missing := without(want, got); missing != nil {
		parts = append(parts, "missing "+brief(missing))
	}
	if extra := without(got, want); extra != nil {
		parts = append(parts, "extra "+brief(extra))
	}
	if parts == nil {
		return " (out of order, or repeated)"
	}
	return " (" + strings.Join(parts, "; ") + ")"
}

func without(ranks, others []int) (rest []int) {
	others = slices.Sorted(slices.Values(others))
	for _, rank := range ranks {
		if _, found := slices.BinarySearch(others, rank); !found {
			rest = append(rest, rank)
		}
	}
	return rest
}

// brief writes ranks as ranges, and cuts them short to fit on a line.
func brief(ranks []int) string {
	const width = 60
	text := hostlist.Ranges(ranks)
	if len(text) > width {
		text = fmt.Sprintf("%s,… %d in all", text[:strings.LastIndexByte(text[:width], ',')], len(ranks))
	}
	return "[" + text + "]"
}
