//go:build linux && bench

package crowd

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe"
)

// RegisterInert registers nodes with made-up GPUs as their agents would, and leaves nothing running.
// They are alive for the cluster's failure timeout and can be given ranks, but answer no question.
func RegisterInert(t testing.TB, cfg Config, cluster api.Cluster, gpus int) {
	t.Helper()
	store, err := newLink(t, cfg).open(cluster.Etcd)
	if err != nil {
		t.Fatal(err)
	}
	register := func(i int) error {
		offer := offerOf(i)
		prober, err := probe.New(probe.Options{Simulate: fmt.Sprint("gpu=", gpus), Name: offer.Name})
		if err != nil {
			return err
		}
		defer prober.Close()
		for _, d := range prober.Probe(t.Context()).Devices {
			offer.Devices = append(offer.Devices, d.Info)
		}
		offer.Cores = 8 * gpus
		sealed := etcdstore.Seal(&offer)
		_, inbox, err := store.Register(t.Context(), etcdstore.Registration{
			StoreID: cluster.StoreID, Instance: offer.BootID, TTL: time.Duration(cluster.FailureTimeout), Offer: sealed,
			Status: model.Status{Offer: sealed.Hash, Ports: []model.Port{{Number: 40000, Token: 1}, {Number: 40001, Token: 2}}},
		})
		if err == nil {
			inbox.Close()
		}
		return err
	}
	var group errgroup.Group
	group.SetLimit(256)
	for i := range cfg.Size {
		group.Go(func() error { return register(i) })
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}
