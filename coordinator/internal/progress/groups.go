package progress

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/hostlist"
)

// Groups lists the process groups that the workers have built, named as a layout's are, and in the
// order of their creation as far as PyTorch's names show it.
func (w *World) Groups() []groups.Group {
	built := slices.SortedFunc(maps.Values(w.groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), hostlist.Compare(a.Name, b.Name), slices.Compare(a.members, b.members))
	})
	listed, counts := []groups.Group{}, map[string]int{}
	for _, g := range built {
		if len(g.members) == 0 {
			continue
		}
		kind := w.kind(g)
		comm := fmt.Sprintf("%s_%d", kind, counts[kind])
		if counts[kind]++; kind == groups.DefaultGroup && counts[kind] == 1 {
			comm = kind
		}
		listed = append(listed, groups.Group{Comm: comm, Kind: kind, Ranks: g.members})
	}
	return listed
}

var notInName = regexp.MustCompile(`\W+`)

// kind is the script's label for a group, or else the layout's name for one with its members, or else says its shape.
func (w *World) kind(g *group) string {
	switch {
	case g.Name == "0" || g.Label == "default_pg":
		return groups.DefaultGroup
	case len(g.members) == 0:
		return g.Name
	case g.Label != "":
		return notInName.ReplaceAllString(strings.TrimPrefix(g.Label, "mesh_"), "_") // a DeviceMesh labels its axes so
	}
	if w.layout != nil {
		for _, declared := range w.layout.Of(g.members[0]) {
			if declared.Kind != groups.DefaultGroup && slices.Equal(declared.Ranks, g.members) {
				return declared.Kind
			}
		}
	}
	if len(g.members) == 1 {
		return "size1"
	}
	return fmt.Sprintf("size%d_stride%d", len(g.members), g.members[1]-g.members[0])
}
