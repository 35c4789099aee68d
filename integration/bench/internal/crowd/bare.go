//go:build linux && bench

package crowd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

// The bare clients' keys lie outside the coordinator's prefix, so that it never hears of them.
const (
	recordPrefix = "/bare/records/"
	newsKey      = "/bare/news"
	recordSize   = 2048
)

// Bare is a crowd of etcd clients that do the least that a node could. It stops when the test ends.
type Bare struct {
	t testing.TB
	// ctx ends with the test, or with the error of a client that has failed.
	ctx     context.Context
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	log     *slog.Logger

	size   int
	lease  time.Duration
	record string
	writer *clientv3.Client // stands for the coordinator, and is connected beforehand as that is

	gate     chan struct{}
	watching *countdown
	told     atomic.Pointer[countdown]
}

// GatherBare starts clients of a cluster's etcd, with its nodes' lease time. None connects before Form.
func GatherBare(t testing.TB, cfg Config, cluster api.Cluster) *Bare {
	t.Helper()
	b := &Bare{
		t: t, log: newLogger(t), size: cfg.Size, lease: time.Duration(cluster.FailureTimeout), record: strings.Repeat("x", recordSize),
		writer: Connect(t, cfg.Secret, cluster.Etcd), gate: make(chan struct{}), watching: newCountdown(cfg.Size),
	}
	b.ctx, b.fail = context.WithCancelCause(t.Context())
	var connect func() (*clientv3.Client, error)
	for i := range cfg.Size {
		if i%cfg.Share == 0 {
			connect = dialOnce(t, cluster.Etcd, cfg.credentials(t))
		}
		b.start(Name(i), connect)
	}
	t.Cleanup(b.running.Wait)
	b.put()
	return b
}

// Form returns how long it takes all the clients, at once, to connect, take a
// lease, put 2 KB and watch, and then to receive one small value.
func (b *Bare) Form(observe Observer) time.Duration {
	b.t.Helper()
	return b.tell(observe, func() {
		close(b.gate)
		b.watching.wait(b.ctx, b.t, "the bare clients to watch")
		b.put()
	})
}

// Broadcast returns how long one small value takes to reach all the clients. Form must have been called.
func (b *Bare) Broadcast(observe Observer) time.Duration {
	b.t.Helper()
	return b.tell(observe, b.put)
}

func (b *Bare) tell(observe Observer, act func()) time.Duration {
	told := newCountdown(b.size)
	b.told.Store(told)
	return told.time(b.ctx, b.t, "the bare clients to receive a value", observe, act)
}

func (b *Bare) put() {
	ctx, cancel := context.WithTimeout(b.ctx, Patience)
	defer cancel()
	if _, err := b.writer.Put(ctx, newsKey, "news"); err != nil {
		b.t.Fatalf("putting %s: %v", newsKey, err)
	}
}

func (b *Bare) start(name string, connect func() (*clientv3.Client, error)) {
	b.running.Go(func() {
		select {
		case <-b.gate:
			b.fail(fmt.Errorf("the bare client %s: %w", name, b.run(name, connect)))
		case <-b.ctx.Done():
		}
	})
}

// run is one client's life, and always returns why that ended.
func (b *Bare) run(name string, connect func() (*clientv3.Client, error)) error {
	client, err := connect()
	if err != nil {
		return err
	}
	renewals, err := b.register(client, name)
	if err != nil {
		return err
	}
	news := client.Watch(clientv3.WithRequireLeader(b.ctx), newsKey) // returns once etcd has the watch
	b.watching.arrive()
	for {
		select {
		case _, alive := <-renewals:
			if !alive {
				return errors.New("its lease has expired")
			}
		case resp, open := <-news:
			if !open || resp.Err() != nil {
				return errors.Join(errors.New("its watch has ended"), resp.Err())
			}
			for range resp.Events {
				b.told.Load().arrive()
			}
		}
	}
}

// register tries again as a node does, since etcd refuses what it has no room to queue.
func (b *Bare) register(client *clientv3.Client, name string) (<-chan *clientv3.LeaseKeepAliveResponse, error) {
	var lease *clientv3.LeaseGrantResponse
	err := await.Retry(b.ctx, b.log, "registering", func() error {
		err := etcdstore.UntilQueued(b.ctx, func() (err error) {
			lease, err = client.Grant(b.ctx, int64(b.lease.Seconds()))
			return err
		})
		if err != nil {
			return err
		}
		return etcdstore.UntilQueued(b.ctx, func() error {
			_, err := client.Put(b.ctx, recordPrefix+name, b.record, clientv3.WithLease(lease.ID))
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return client.KeepAlive(b.ctx, lease.ID)
}

// Connect returns a client of a cluster's etcd, which closes when the test ends.
func Connect(t testing.TB, secret string, etcd api.Etcd) *clientv3.Client {
	t.Helper()
	client, err := dialOnce(t, etcd, Config{Secret: secret}.credentials(t))()
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// dialOnce returns a function that connects when it is first called.
func dialOnce(t testing.TB, etcd api.Etcd, credentials *tls.Config) func() (*clientv3.Client, error) {
	var client *clientv3.Client
	t.Cleanup(func() {
		if client != nil {
			_ = client.Close() // its only error is that it cancelled calls
		}
	})
	return sync.OnceValues(func() (_ *clientv3.Client, err error) {
		client, err = clientv3.New(clientv3.Config{
			Endpoints: etcd.Endpoints, TLS: credentials, Logger: zap.NewNop(), DialOptions: etcdstore.DialOptions(),
			DialTimeout: Patience, // which also bounds the wait for a lease's first renewal
		})
		return client, err
	})
}
