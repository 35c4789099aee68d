package etcdstore

import (
	"errors"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/model"
)

func TestLeaseIsCountedFromWhenItsRenewalWasSent(t *testing.T) {
	f := newFixture(t)
	began := time.Now()
	p, _, err := f.Register(t.Context(), Registration{StoreID: f.id, TTL: 3 * time.Second, Offer: Seal(&model.Offer{Name: "a"})})
	must(t, err)
	granted := p.HeldUntil()
	if granted.Before(began.Add(3*time.Second)) || granted.After(time.Now().Add(3*time.Second)) {
		t.Errorf("a lease of 3 s is held for %v", granted.Sub(began))
	}

	ended := make(chan error, 1)
	go func() { ended <- p.Renew(t.Context()) }()
	for p.HeldUntil().Equal(granted) && len(ended) == 0 {
		await.Sleep(t.Context(), 10*time.Millisecond)
	}
	if !p.HeldUntil().After(granted) {
		t.Fatalf("the lease was not renewed: %v", <-ended)
	}

	f.revoke(t.Context(), p.lease)
	revoked := time.Now()
	if err := <-ended; !errors.Is(err, errLeaseExpired) || p.HeldUntil().After(revoked.Add(3*time.Second)) {
		t.Errorf("after its end, renewing gave %v, and the lease is held for %v", err, p.HeldUntil().Sub(revoked))
	}
}
