package etcdstore

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/rankcoord/rankcoord/internal/model"
)

func TestTheMirrorSaysWhatHasChanged(t *testing.T) {
	f := newFixture(t)
	expect := func(after string, all bool, nodes, jobs, runs []string) {
		t.Helper()
		f.state()
		f.mirror.ReadTouched(func(_ *model.State, touched model.Touched) {
			got := fmt.Sprint(touched.All, slices.Sorted(maps.Keys(touched.Nodes)), slices.Sorted(maps.Keys(touched.Jobs)), slices.Sorted(maps.Keys(touched.Runs)))
			if want := fmt.Sprint(all, nodes, jobs, runs); got != want {
				t.Errorf("after %s: got %s, want %s", after, got, want)
			}
		})
	}
	expect("loading", true, nil, nil, nil)
	term := f.lead("leader")
	expect("an election", false, nil, nil, nil)
	job := f.submit("j")
	expect("a submission", false, nil, []string{"j"}, nil)
	f.commit(term, f.next(job, 2))
	expect("a plan", false, []string{"node0"}, []string{"j"}, []string{job.UID})
	f.commit(term, &model.Changes{Shares: []model.ShareChange{{Node: "node1", UID: job.UID, Share: &model.Share{UID: job.UID}}}})
	expect("a share", false, []string{"node1"}, nil, nil)

	generation := Generation{UID: job.UID, Number: 1}
	must(t, f.MarkFetched(t.Context(), generation, "node0", []int{0}))
	expect("a fetch", false, nil, nil, nil)
	must(t, f.Restart(t.Context(), generation))
	expect("a restart", false, nil, nil, []string{job.UID})
	must(t, f.DeleteJob(t.Context(), job))
	expect("a deletion", false, nil, []string{"j"}, nil)
	must(t, f.Drain(t.Context(), []string{"node1"}, ""))
	f.state()
	f.mirror.ReadTouched(func(_ *model.State, touched model.Touched) {
		if !touched.All {
			t.Errorf("a drain, which holds for a machine's launchers too, touched only %+v", touched)
		}
	})
}
