package progress

import (
	"cmp"
	"math"
	"slices"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

const (
	// A rank that makes a step 25% longer works for a fifth of the step while its
	// peers wait. slowLead is less by the error of sampling, and a rank that has been
	// named stays so down to keptLead.
	slowLead, keptLead = 0.14, 0.08
	// fewestWindows is how many windows show that a rank keeps being late.
	fewestWindows = 4
	mostSlow      = 16
)

// Slow lists the ranks that keep working while their peers wait, the worst first. named has those that were listed before.
//
// All ranks take the same time over a step, so the one that the others wait for is the one that waits least.
// The samples show where a worker's CPU is. Under NCCL that runs ahead of the GPU, so a slow GPU does
// not show, nor does a delay within the 0.1 s that PyTorch takes to note a collective as finished.
func Slow(w *World, named []api.SlowRank) (slow []api.SlowRank) {
	leadOf := w.leads()
	for number := range w.ranks {
		r := &w.ranks[number]
		if r.Pace.Windows < fewestWindows {
			continue
		}
		lead, least := leadOf(number), slowLead*math.Sqrt(model.PaceWindows/float64(r.Pace.Windows))
		if slices.ContainsFunc(named, func(s api.SlowRank) bool { return s.Rank == number }) {
			least = keptLead
		}
		if lead >= least {
			slow = append(slow, api.SlowRank{Rank: number, Node: r.node, Ratio: math.Round(100/(1-min(lead, 0.99))) / 100})
		}
	}
	slices.SortStableFunc(slow, func(a, b api.SlowRank) int { return cmp.Compare(b.Ratio, a.Ratio) })
	return slow[:min(len(slow), mostSlow)]
}

// leads returns a function that gives the share of a step for which a rank works and its peers do not.
// Its peers are the ranks with the same work: all, unless the job is a pipeline.
func (w *World) leads() func(rank int) float64 {
	all := make([]int, len(w.ranks))
	for r := range all {
		all[r] = r
	}
	peers := w.declaredStages()
	if peers == nil && slices.ContainsFunc(w.ranks, func(r rank) bool { return r.Pace.Sends }) {
		if peers = w.partitions(); peers == nil {
			return func(int) float64 { return 0 }
		}
	}
	// A rank must lead in each of its sets. One that leads its own stage but not the job holds nobody up.
	lead, compared := make([]float64, len(all)), make([]bool, len(all))
	for r, usual := 0, w.usual(all); r < len(all); r++ {
		lead[r], compared[r] = w.ranks[r].Pace.Working-usual, peers == nil
	}
	for _, set := range peers {
		usual := w.usual(set)
		for _, r := range set {
			lead[r], compared[r] = min(lead[r], w.ranks[r].Pace.Working-usual), true
		}
	}
	return func(rank int) float64 {
		if !compared[rank] {
			return 0
		}
		return lead[rank]
	}
}

// usual is the lower median of some ranks' working shares, so that of two the faster sets the pace.
func (w *World) usual(ranks []int) float64 {
	var shares []float64
	for _, r := range ranks {
		if pace := w.ranks[r].Pace; pace.Windows >= fewestWindows {
			shares = append(shares, pace.Working)
		}
	}
	if len(shares) == 0 {
		return 1
	}
	slices.Sort(shares)
	return shares[(len(shares)-1)/2]
}

// declaredStages returns the ranks of each stage of the pipeline that the job's layout has, or nil.
func (w *World) declaredStages() (stages [][]int) {
	if w.layout == nil {
		return nil
	}
	if _, size := w.layout.Shape("pp"); size > 1 {
		stages = make([][]int, size)
		for pipeline := range w.layout.OfKind("pp") {
			for stage, r := range pipeline.Ranks {
				stages[stage] = append(stages[stage], r)
			}
		}
	}
	return stages
}

// partitions returns the groups of each size that divides the world among several, as tp, dp and pp do.
// Some of those lie within a stage, and a rank that leads in all of its own leads in those too.
// The price is that a whole tensor-parallel group which is slow together is not named.
func (w *World) partitions() (sets [][]int) {
	bySize := map[int][][]int{}
	for _, g := range w.groups {
		if size := len(g.members); size > 1 && size < len(w.ranks) {
			bySize[size] = append(bySize[size], g.members)
		}
	}
	for _, groups := range bySize {
		if len(sorted(slices.Concat(groups...))) == len(w.ranks) {
			sets = append(sets, groups...)
		}
	}
	return sets
}
