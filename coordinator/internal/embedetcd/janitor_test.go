package embedetcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func TestFullStoreRecovers(t *testing.T) {
	t.Parallel()
	cfg := ephemeral()
	cfg.Dir, cfg.QuotaBytes = t.TempDir(), 1<<20
	s := start(t, cfg)
	c := connect(t, s)
	put(t, s, "keep", "v")

	// Distinct keys, so that the janitor cannot keep the store from filling.
	var err error
	for i := 0; err == nil; i++ {
		_, err = c.Put(patient(t), fmt.Sprint("fill/", i), strings.Repeat("x", 100<<10))
		s.etcd.Backend().ForceCommit()
	}
	if !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Fatalf("filling the store: %v", err)
	}
	if _, err := c.Delete(patient(t), "fill/", clientv3.WithPrefix()); err != nil {
		t.Fatal(err)
	}
	eventually(t, func(ctx context.Context) error {
		if size := s.etcd.Backend().Size(); size > cfg.QuotaBytes/2 {
			return fmt.Errorf("the database still has %d bytes", size)
		}
		_, err := c.Grant(ctx, 10)
		return err
	})
	wantValue(t, s, "keep", "v")
}

func TestBusyStoreIsCompactedBeforeItFills(t *testing.T) {
	t.Parallel()
	cfg := ephemeral()
	cfg.QuotaBytes = 32 << 20
	s := start(t, cfg)
	c := connect(t, s)
	first := put(t, s, "k", "v").Revision
	eventually(t, func(ctx context.Context) error {
		if _, err := c.Put(ctx, "k", strings.Repeat("x", 128<<10)); errors.Is(err, rpctypes.ErrNoSpace) {
			t.Fatal("the store filled")
		}
		if _, err := c.Get(ctx, "k", clientv3.WithRev(first)); !errors.Is(err, rpctypes.ErrCompacted) {
			return errors.Join(errors.New("the first revision is still there"), err)
		}
		return nil
	})
	if size := s.etcd.Backend().Size(); size < cfg.QuotaBytes/8 {
		t.Errorf("history went with the database at only %d bytes", size)
	}
}
