package etcdstore

import (
	"fmt"
	"testing"

	"github.com/rankcoord/rankcoord/internal/model"
)

func TestAWatcherOfTheHostsSeesEachRecordOnceAndInOrder(t *testing.T) {
	f := newFixture(t)
	const records = 200
	term := f.lead("leader")
	name := func(i int) string { return fmt.Sprintf("%03d", i) }
	f.tasks.Go(func() {
		for i := range records {
			if err := term.PutHosts(t.Context(), model.Hosts{Leader: name(i)}); err != nil {
				t.Error(err)
			}
		}
	})
	// Each watch begins while records are being written, so that some fall between its start and its first read.
	for last := ""; last != name(records-1); {
		var seen []string
		must(t, f.WatchHosts(t.Context(), func(hosts model.Hosts) bool {
			seen, last = append(seen, hosts.Leader), hosts.Leader
			return len(seen) < 3 && last != name(records-1)
		}))
		for i := 1; i < len(seen); i++ {
			if seen[i] <= seen[i-1] {
				t.Fatalf("a watcher saw the records %v", seen)
			}
		}
	}
}
