package workerapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

func TestFetchesShareAWriteThatIsRepeatedUntilItLands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		causes, written := []string{"no leader", "no leader", "no space", "no space"}, make(chan []int)
		fetches := NewFetches(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), func(_ context.Context, _ etcdstore.Generation, _ string, localRanks []int) (err error) {
			if len(causes) == 0 {
				written <- localRanks
				return nil
			}
			err, causes = errors.New(causes[0]), causes[1:]
			return err
		})
		for _, localRanks := range [][]int{{0, 1, 0}, {2}} {
			for _, localRank := range localRanks {
				fetches.Note(&workerenv.Part{}, localRank)
			}
			if got, want := fmt.Sprint(<-written), fmt.Sprint(localRanks[:min(len(localRanks), 2)]); got != want {
				t.Errorf("%s was written, want %s", got, want)
			}
		}
		if text := log.String(); strings.Count(text, "no leader") != 1 || strings.Count(text, "no space") != 1 {
			t.Errorf("each cause must be logged once, and the log is:\n%s", text)
		}
	})
}
