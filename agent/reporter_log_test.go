package agent

import (
	"context"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/rankcoord/rankcoord/internal/model"
)

func TestAFailingStatusWriteIsLoggedOnce(t *testing.T) {
	n, presence := register(t)
	var log strings.Builder
	n.log = slog.New(slog.NewTextHandler(&log, nil))
	n.cfg.Hold = func(int) (int, io.Closer, error) { return 1, io.NopCloser(nil), nil }
	r := newReporter(n, model.Offer{Name: "a", Version: strings.Repeat("more than etcd takes ", 100_000)})
	r.probe(t.Context(), true)

	ctx, stop := context.WithCancel(t.Context())
	var reporting sync.WaitGroup
	reporting.Go(func() { _ = r.run(ctx, presence) })
	for range 5 { // due holds one, so at least three rounds have ended after these
		n.due <- struct{}{}
	}
	stop()
	reporting.Wait()
	if count := strings.Count(log.String(), "publishing the node's status failed"); count != 1 {
		t.Errorf("the failure is logged %d times:\n%s", count, &log)
	}
}
