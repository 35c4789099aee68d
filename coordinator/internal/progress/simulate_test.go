package progress

import (
	"slices"

	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/model"
)

const perNode = 8

// simulate returns each node's report on a job whose step is a collective in tp, in pp, in
// dp and in the world, once one rank has fallen asleep before the first. The layout must fit.
func simulate(parallel groups.Parallel, size, culprit int) []model.Progress {
	layout, _ := groups.New(groups.Layout{Parallel: &parallel}, size)
	reports := make([]model.Progress, (size+perNode-1)/perNode)
	stuck := make([]bool, size)
	report := func(r model.RankProgress) {
		r.Stage, r.Stack, stuck[r.Rank] = model.Communicating, []string{"train.py:16 in step", "train.py:40 in <module>"}, true
		reports[r.Rank/perNode].Ranks = append(reports[r.Rank/perNode].Ranks, r)
	}
	report(model.RankProgress{Rank: culprit, Activity: model.Still})
	for _, kind := range []string{"tp", "pp", "dp", groups.DefaultGroup} {
		for g := range layout.OfKind(kind) {
			described := model.ProcessGroup{Name: g.Comm, Label: kind, Members: hostlist.Strides(g.Ranks)}
			held := slices.ContainsFunc(g.Ranks, func(r int) bool { return stuck[r] })
			for _, r := range g.Ranks {
				node := &reports[r/perNode]
				if !slices.Contains(node.Groups, described) {
					node.Groups = append(node.Groups, described)
				}
				if held && !stuck[r] {
					op := &model.Operation{Name: "all_reduce", Sequence: 7, Group: slices.Index(node.Groups, described)}
					report(model.RankProgress{Rank: r, Activity: model.Blocked, Operation: op})
				}
			}
		}
	}
	return reports
}
