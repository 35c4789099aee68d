package progress

import (
	"slices"

	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

// World is the latest word on each rank of a generation.
type World struct {
	ranks  []rank
	groups map[model.ProcessGroup]*group
	// layout has the groups that the job has declared. It may be nil.
	layout *groups.Map
}

type rank struct {
	model.RankProgress
	node string
	// groups is what the indices in RankProgress refer to.
	groups []*group
}

// group is a process group. There is one of each in a World, so they compare by address.
type group struct {
	model.ProcessGroup
	// members is empty if any lies outside the world.
	members []int
}

// NewWorld returns a world of which nothing is known yet. layout may be nil.
func NewWorld(size int, layout *groups.Map) *World {
	return &World{ranks: make([]rank, size), groups: map[model.ProcessGroup]*group{}, layout: layout}
}

// Add takes in a node's report. What it says of ranks or groups that do not exist is left out.
func (w *World) Add(node string, report model.Progress) {
	known := make([]*group, len(report.Groups))
	for i, described := range report.Groups {
		if known[i] = w.groups[described]; known[i] == nil {
			members, _ := hostlist.ParseStrides(described.Members, len(w.ranks))
			known[i] = &group{ProcessGroup: described, members: sorted(members)}
			w.groups[described] = known[i]
		}
	}
	for _, r := range report.Ranks {
		if op := r.Operation; op != nil && (op.Sequence > 0 && !within(op.Group, known) || op.Peer != nil && !within(*op.Peer, w.ranks)) {
			r.Operation = &model.Operation{Name: op.Name}
		}
		if within(r.Rank, w.ranks) {
			w.ranks[r.Rank] = rank{RankProgress: r, node: node, groups: known}
		}
	}
}

func within[T any](index int, list []T) bool { return index >= 0 && index < len(list) }

// finished reports whether the rank is past a collective.
func (r *rank) finished(g *group, sequence int64) bool {
	return len(r.Finished) > 0 && r.Finished[slices.Index(r.groups, g)] >= sequence
}
