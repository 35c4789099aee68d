package coordinator

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
)

// mostStacks bounds the different stacks that one request keeps. The ranks with any other are listed together.
const mostStacks = 1024

func (s *Server) getStacks(w http.ResponseWriter, r *http.Request) error {
	q := httpserve.ParseQuery(r, "uid", "rank")
	var args model.StacksQuestion
	if rank, given := q.Int("rank"); given {
		args.Rank = &rank
	}
	view, err := s.requestedView(r, q)
	if err != nil {
		return err
	}
	job, nodes, err := view.askable(args.Rank)
	if err != nil {
		return err
	}
	folded := foldedStacks{}
	missing, err := ask(r.Context(), s, question{job: job, nodes: nodes, topic: model.TopicStacks, args: args}, func(_ string, stacks []model.RankStack) {
		for _, stack := range stacks {
			folded.add(stack)
		}
	})
	if err != nil {
		return err
	}
	return httpserve.WriteJSON(w, http.StatusOK, api.Stacks{Generation: view.outline.Generation, Stacks: folded.list(), Missing: missing})
}

// foldedStacks has each stack once, by its text.
type foldedStacks map[string]*foldedStack

type foldedStack struct {
	model.RankStack
	ranks []int
}

func (f foldedStacks) add(stack model.RankStack) {
	key := stack.Note + "\n" + strings.Join(stack.Frames, "\n")
	if f[key] == nil && len(f) >= mostStacks {
		key, stack = "", model.RankStack{Rank: stack.Rank, Note: "is left out, among too many different stacks: ask for it alone"}
	}
	if f[key] == nil {
		f[key] = &foldedStack{RankStack: stack}
	}
	f[key].ranks = append(f[key].ranks, stack.Rank)
}

func (f foldedStacks) list() []api.Stack {
	for _, stack := range f {
		slices.Sort(stack.ranks)
	}
	list := []api.Stack{}
	for _, stack := range slices.SortedFunc(maps.Values(f), func(a, b *foldedStack) int {
		return cmp.Or(cmp.Compare(len(a.ranks), len(b.ranks)), cmp.Compare(a.ranks[0], b.ranks[0]))
	}) {
		list = append(list, api.Stack{
			Ranks: hostlist.Ranges(stack.ranks), Count: len(stack.ranks),
			Note: stack.Note, Frames: append([]string{}, stack.Frames...), Threads: stack.Threads,
		})
	}
	return list
}
