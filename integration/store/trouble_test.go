//go:build linux

package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

// replacementText is in the transaction that publishes a replacement, and in no other request.
const replacementText = "ranks given to"

// troubledEtcd is a job on node1 and node2, with node3 free, in an existing
// etcd that coordinator and agents reach through a relay.
type troubledEtcd struct {
	*trial.Trial
	etcd   *clientv3.Client // not through the relay
	relay  *etcdRelay
	agents []*rig.Server
}

func newTroubledEtcd(t *testing.T, timeoutFlag string) *troubledEtcd {
	c, e := rig.NewOpenCluster(t), &troubledEtcd{etcd: startPlainEtcd(t)}
	e.relay = newEtcdRelay(t, e.etcd.Endpoints()[0])
	c.Coordinator("--etcd", "http://"+e.relay.addr, timeoutFlag)
	e.agents = trial.StartAgents(c, 3)
	e.Trial = trial.New(c, append(e.agents, c.Coordd), api.JobSpec{Name: "train", Nodes: 2})
	return e
}

// startPlainEtcd runs an etcd that, unlike the embedded one, nobody tidies.
func startPlainEtcd(t *testing.T) *clientv3.Client {
	addr := rig.Addr(t)
	cfg := embed.NewConfig()
	cfg.Dir, cfg.UnsafeNoFsync, cfg.QuotaBackendBytes, cfg.EnableGRPCGateway = t.TempDir(), true, 4<<20, false
	cfg.ListenClientUrls, cfg.ListenPeerUrls = []url.URL{{Scheme: "http", Host: addr}}, nil
	cfg.AdvertiseClientUrls, cfg.AdvertisePeerUrls = cfg.ListenClientUrls, []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	cfg.InitialCluster, cfg.ZapLoggerBuilder = cfg.InitialClusterFromName(cfg.Name), embed.NewZapLoggerBuilder(zap.NewNop())
	server, err := embed.StartEtcd(cfg)
	rig.Must(t, err)
	t.Cleanup(server.Close)
	<-server.Server.ReadyNotify()
	return rig.NewOpenCluster(t).Etcd(clientv3.Config{Endpoints: []string{addr}})
}

// compact drops all of the history, and a little that no watcher has seen.
func (e *troubledEtcd) compact() {
	e.Retry("a compaction", func(ctx context.Context) error {
		resp, err := e.etcd.Delete(ctx, "other", clientv3.WithPrefix())
		if err == nil {
			_, err = e.etcd.Compact(ctx, resp.Header.Revision, clientv3.WithCompactPhysical())
		}
		return err
	})
}

func (e *troubledEtcd) awaitKeys(prefix string, want int64) {
	e.Retry(fmt.Sprintf("%d keys under %s", want, prefix), func(ctx context.Context) error {
		resp, err := e.etcd.Get(ctx, etcdstore.DefaultPrefix+prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
		if err == nil && resp.Count != want {
			err = fmt.Errorf("there are %d", resp.Count)
		}
		return err
	})
}

// stillWorks shows that the leader plans, and every agent follows.
func (e *troubledEtcd) stillWorks() {
	e.Endure("a drain afterwards", func(f *history.Fault) {
		e.Evict(f, "node2")
		e.Drain("node2")
	})
}

func TestEtcdCompactsPastEveryWatch(t *testing.T) {
	t.Parallel()
	e := newTroubledEtcd(t, noLapse)
	e.Endure("a compaction", func(*history.Fault) {
		e.relay.shutOut()
		for range 3 {
			e.Retry("a write", func(ctx context.Context) error {
				_, err := e.etcd.Put(ctx, "other", "")
				return err
			})
		}
		e.compact()
		e.relay.letIn()
		e.Coordd.Await("compacted")
		e.agents[0].Await("compacted")
	})
	e.stillWorks()
}

func TestEtcdCommitsATransactionThatTimedOut(t *testing.T) {
	t.Parallel()
	e := newTroubledEtcd(t, noLapse)
	e.Endure("a plan whose reply never comes", func(f *history.Fault) {
		e.Evict(f, "node1")
		e.relay.holdBack(replacementText, func() error { return e.Client().Drain(t.Context(), "node1") })
		e.relay.letGo()
		e.Coordd.Await("no longer leading")
		e.relay.shutOut()
		e.relay.letIn()
	})
	if got := e.Members("train"); !slices.Equal(got, []string{"node3", "node2"}) {
		t.Errorf("the job is on %v, want node3 in node1's place", got)
	}
}

func TestEtcdFillsItsQuota(t *testing.T) {
	t.Parallel()
	e := newTroubledEtcd(t, noLapse)
	e.Endure("a full quota, and an agent's restart", func(f *history.Fault) {
		e.Retry("the quota to fill", func(ctx context.Context) error {
			if _, err := e.etcd.Put(ctx, "other", strings.Repeat("x", 1<<20)); !errors.Is(err, rpctypes.ErrNoSpace) {
				return errors.Join(errors.New("there is still room"), err)
			}
			return nil
		})
		e.Retry("a submission to be refused for lack of space", func(ctx context.Context) error {
			_, err := e.Client().Submit(ctx, api.JobSpec{Name: "another", Nodes: 1})
			if api.CodeOf(err) != api.CodeUnavailable || !strings.Contains(err.Error(), "space") {
				return errors.Join(errors.New("it was not"), err)
			}
			return nil
		})
		f.Down = []string{"node1"}
		e.agents[0].Restart()
		e.agents[0].Await("space exceeded")
		e.AwaitAnswer(e.agents[0], "train")

		e.compact()
		e.Retry("the alarm to end", func(ctx context.Context) error {
			_, err := e.etcd.Defragment(ctx, e.etcd.Endpoints()[0])
			if err == nil {
				_, err = e.etcd.AlarmDisarm(ctx, &clientv3.AlarmMember{})
			}
			return err
		})
	})
	e.stillWorks()
}

func TestEtcdIsAwayUntilEveryLeaseHasExpired(t *testing.T) {
	t.Parallel()
	e := newTroubledEtcd(t, "--failure-timeout=4s")
	e.Endure("an outage, and an agent's restart", func(f *history.Fault) {
		e.relay.shutOut()
		f.Down = []string{"node1"}
		e.agents[0].Restart()
		e.AwaitAnswer(e.agents[0], "train")
		e.awaitKeys("alive/", 0)
		e.awaitKeys("leader", 0)
		e.relay.letIn()
	})
	e.stillWorks()
}

func TestLeadersLeaseGrowsWithTheCluster(t *testing.T) {
	t.Parallel()
	e := newTroubledEtcd(t, "--failure-timeout=1m")
	for batch := range 60 { // a drain is the least that makes the store know of a node
		drains := make([]clientv3.Op, 100)
		for i := range drains {
			drains[i] = clientv3.OpPut(fmt.Sprintf("%sdrains/n%d-%d", etcdstore.DefaultPrefix, batch, i), "")
		}
		e.Retry("more nodes", func(ctx context.Context) error {
			_, err := e.etcd.Txn(ctx).Then(drains...).Commit()
			return err
		})
	}
	e.Retry("a leader with a longer lease", func(ctx context.Context) error {
		leader, err := e.etcd.Get(ctx, etcdstore.DefaultPrefix+"leader")
		if err != nil || leader.Count == 0 {
			return errors.Join(err, errors.New("nobody leads"))
		}
		lease, err := e.etcd.TimeToLive(ctx, clientv3.LeaseID(leader.Kvs[0].Lease))
		if err == nil && lease.GrantedTTL < 6 {
			err = fmt.Errorf("it lasts %d s", lease.GrantedTTL)
		}
		return err
	})
	e.stillWorks()
}
