//go:build linux && bench

package bench

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/bench/internal/crowd"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/wire"
	"github.com/rankcoord/rankcoord/internal/trust"
)

// quietFor exceeds the longest rest that the leader takes between two steps.
const quietFor = 300 * time.Millisecond

// coordd is a fresh coordinator with a secret. Its methods fail the test on any error.
type coordd struct {
	*rig.Server
	t     *testing.T
	suite *suite
	// cluster starts real agents beside it.
	cluster *rig.Cluster
	info    api.Cluster
	etcd    *clientv3.Client
	// profiler is the address of its profiler, if it has one.
	profiler string
	// lastEvent is the latest that newLosses has read.
	lastEvent int64
}

// startCoordd returns once the coordinator leads and has nothing left to write.
func (s *suite) startCoordd(t *testing.T, cluster *rig.Cluster, flags ...string) *coordd {
	c := &coordd{t: t, suite: s, cluster: cluster}
	if s.profiles == "" {
		c.Server = cluster.StartCoordinator(rig.Addr(t), flags...)
	} else {
		addr := rig.Addr(t)
		c.profiler, cluster.Coordinators = rig.Addr(t), []string{addr}
		args := append([]string{c.profiler, "--listen", addr, "--data-dir", t.TempDir()}, flags...)
		c.Server = &rig.Server{Process: startRole(t, cluster.Env, profiled, args...), Addr: addr, Client: cluster.Client()}
	}
	c.Await("msg=leading")
	c.AwaitReady()
	c.connect()
	return c
}

// connect finds the coordinator's etcd, and waits until it has nothing left to write.
func (c *coordd) connect() {
	var err error
	c.info, err = c.Client.Cluster(patient(c.t))
	rig.Must(c.t, err)
	c.etcd = crowd.Connect(c.t, c.cluster.Secret, c.info.Etcd)
	c.settle()
}

func (c *coordd) submit(spec api.JobSpec) {
	_, err := c.Client.Submit(patient(c.t), spec)
	rig.Must(c.t, err)
}

func (c *coordd) job(name string) api.Job {
	job, err := c.Client.Job(patient(c.t), api.JobRef{Name: name})
	rig.Must(c.t, err)
	return job
}

func (c *coordd) delete(name string) {
	rig.Must(c.t, c.Client.Delete(patient(c.t), api.JobRef{Name: name}))
}

func (c *coordd) storeStatus() *clientv3.StatusResponse {
	status, err := c.etcd.Status(patient(c.t), c.info.Etcd.Endpoints[0])
	rig.Must(c.t, err)
	return status
}

// revision rises with every write to the store.
func (c *coordd) revision() int64 { return c.storeStatus().Header.Revision }

// settle returns once nobody has written to the store for a while.
func (c *coordd) settle() {
	deadline := time.Now().Add(crowd.Patience)
	for before, now := int64(-1), c.revision(); now != before; before, now = now, c.revision() {
		if time.Now().After(deadline) {
			c.t.Fatalf("the store is still being written to after %v", crowd.Patience)
		}
		time.Sleep(quietFor)
	}
}

// newLosses counts the events since the last call that declare nodes lost.
func (c *coordd) newLosses() (losses int) {
	events, err := c.Client.Events(patient(c.t), "", c.lastEvent, 0)
	rig.Must(c.t, err)
	for _, event := range events {
		if c.lastEvent = event.Sequence; event.Type == api.EventNode && strings.HasPrefix(event.Message, string(api.Lost)) {
			c.t.Logf("%s: %s", event.Nodes, event.Message)
			losses++
		}
	}
	return losses
}

// countLosses counts losses for a span, reading the history before it can overflow.
func (c *coordd) countLosses(span time.Duration) (losses int) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		time.Sleep(time.Second)
		losses += c.newLosses()
	}
	return losses
}

// patient returns the context for one call.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), crowd.Patience)
	t.Cleanup(cancel)
	return ctx
}

// get returns the body at a URL, asking as a reader if there is a secret.
func get(t *testing.T, secret, url string) ([]byte, error) {
	key, err := trust.Parse(secret)
	rig.Must(t, err)
	answer, err := wire.Caller{URL: url, TLS: key.ClientTLS(), Token: key.Token(trust.Reader)}.Try(t, "GET")
	if err == nil && answer.Status != http.StatusOK {
		err = fmt.Errorf("%s answered %d: %s", url, answer.Status, answer.Body)
	}
	return []byte(answer.Body), err
}
