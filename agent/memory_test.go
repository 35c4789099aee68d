package agent

import (
	"sync"
	"testing"
	"testing/synctest"

	"github.com/rankcoord/rankcoord/api"
)

func TestASlowDiskHoldsBackOnlyTheGenerationThatIsBeingSaved(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		n, _ := start(t, dir, "boot")
		deliver(t, n, 1)
		earlierSave := make(chan struct{})
		n.saved = earlierSave

		var delivery sync.WaitGroup
		delivery.Go(func() { deliver(t, n, 2) })
		synctest.Wait()
		if g, err := n.Current(t.Context(), api.JobRef{Name: "j"}); api.CodeOf(err) != api.CodeWaiting {
			t.Errorf("before generation 2 is saved, a worker is told %+v, %v", g, err)
		}
		close(earlierSave)
		delivery.Wait()
		if again, err := start(t, dir, "boot"); err != nil || serving(t, n) != 2 || serving(t, again) != 2 {
			t.Errorf("it serves generation %d, and after a restart %d: %v", serving(t, n), serving(t, again), err)
		}
	})
}
