package embedetcd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/errgroup"
)

func TestGroupTakesANewcomerAfterItsLogIsTrimmedAndOutlivesItsFounder(t *testing.T) {
	t.Parallel()
	cfg := ephemeral()
	cfg.Name, cfg.Secret = "founder", newSecret(t)
	founder := start(t, cfg)
	// etcd keeps 5,000 entries, so the newcomer needs the leader's database.
	var writers errgroup.Group
	writers.SetLimit(64)
	for i := range 5300 {
		writers.Go(func() error {
			_, err := founder.etcd.Put(t.Context(), &pb.PutRequest{Key: fmt.Append(nil, i), Value: []byte("old")})
			return err
		})
	}
	group := founder.Group()
	if err := errors.Join(writers.Wait(), group.Readdress(t.Context(), group.Members()[0], loopback)); err != nil {
		t.Fatal(err)
	}

	var newcomer *Server
	cfg.Name, cfg.Join, cfg.Advertise = "newcomer", group.Members()[0].Peer, loopback
	var joining errgroup.Group
	joining.Go(func() (err error) {
		newcomer, err = Start(patient(t), cfg)
		return err
	})
	eventually(t, func(ctx context.Context) error {
		for _, m := range group.Members() {
			if m.Learner && group.Ready(ctx, m) {
				return group.Promote(ctx, m)
			}
		}
		return errors.New("no learner is ready")
	})
	if err := joining.Wait(); err != nil {
		t.Fatal(err)
	}
	defer newcomer.Close()

	eventually(t, func(context.Context) error {
		if _, err := os.Stat(newcomer.cfg.Dir); err == nil {
			return errors.New("the newcomer still has a folder")
		}
		return nil
	})
	founder.Close()
	wantValue(t, newcomer, "0", "old")
	put(t, newcomer, "key", "new")
}
