package progress

import (
	"slices"
	"testing"

	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/model"
)

func TestSlow(t *testing.T) {
	dpAndPP := []string{"0,1", "2,3", "0,2", "1,3", "0-3"}
	for name, c := range map[string]struct {
		working  []float64
		sends    bool
		groups   []string
		declared *groups.Parallel
		want     []int
	}{
		"even":                             {working: []float64{0.8, 0.78, 0.83, 0.8}},
		"a quarter slower":                 {working: []float64{0.75, 0.75, 0.95, 0.75}, want: []int{2}},
		"a tenth slower":                   {working: []float64{0.86, 0.86, 0.95, 0.86}},
		"one of two":                       {working: []float64{0.9, 0.5}, want: []int{0}},
		"a whole node":                     {working: []float64{0.5, 0.5, 0.9, 0.9}, groups: dpAndPP, want: []int{2, 3}},
		"a heavy stage":                    {working: []float64{0.3, 0.3, 0.9, 0.9}, sends: true, groups: dpAndPP},
		"a heavy stage, declared":          {working: []float64{0.3, 0.3, 0.9, 0.9}, declared: &groups.Parallel{PP: 2}},
		"a bare pipeline with tied ends":   {working: []float64{0.3, 0.3, 0.3, 0.9}, sends: true, groups: []string{"0-3", "0,3"}},
		"slow within its stage":            {working: []float64{0.2, 0.2, 0.6, 0.9}, sends: true, groups: dpAndPP, want: []int{3}},
		"slow within its stage, declared":  {working: []float64{0.2, 0.2, 0.6, 0.9}, declared: &groups.Parallel{PP: 2}, want: []int{3}},
		"slow, but not holding the job up": {working: []float64{0.2, 0.5, 0.9, 0.9}, sends: true, groups: dpAndPP},
	} {
		layout, err := groups.New(groups.Layout{Parallel: c.declared}, len(c.working))
		if err != nil {
			t.Fatal(err)
		}
		var report model.Progress
		for _, members := range c.groups {
			report.Groups = append(report.Groups, model.ProcessGroup{Members: members})
		}
		for r, working := range c.working {
			report.Ranks = append(report.Ranks, model.RankProgress{Rank: r, Pace: model.Pace{Working: working, Windows: model.PaceWindows, Sends: c.sends}})
		}
		w := NewWorld(len(c.working), layout)
		w.Add("n", report)
		var got []int
		for _, slow := range Slow(w, nil) {
			got = append(got, slow.Rank)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
