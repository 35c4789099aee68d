//go:build linux

package store

import (
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

func TestDeposedLeadersLateWriteChangesNothing(t *testing.T) {
	t.Parallel()
	tr, relay, agents := delayLeadersWrite(t, rig.Binary("coordd"))
	tr.Endure("the late write", func(f *history.Fault) {
		relay.letGo()
		relay.awaitReply(etcdstore.DefaultPrefix + "leader") // which only a refused write reads
		for _, agent := range agents {
			f.Down = append(f.Down, agent.Name)
			agent.Restart()
		}
	})
}

// delayLeadersWrite has a leader, run from the given binary, publish generation
// 2 into a relay that holds it back, until a successor has reached generation 3.
// The agents are then killed, as they would soon have a stale plan put right.
func delayLeadersWrite(t *testing.T, coordd string) (*trial.Trial, *etcdRelay, []*rig.Server) {
	c, etcd := rig.NewOpenCluster(t), startPlainEtcd(t).Endpoints()[0]
	relay := newEtcdRelay(t, etcd)
	addr := rig.Addr(t)
	rig.Start(t, c.Env, coordd, "--listen", addr, "--etcd", "http://"+relay.addr, noLapse).Await("msg=leading")
	first, err := api.NewClient(addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(first.Close)
	successor := c.Coordinator("--etcd", "http://"+etcd, noLapse)
	agents := trial.StartAgents(c, 3)
	tr := trial.New(c, append(agents, successor), api.JobSpec{Name: "train", Nodes: 2})

	tr.Endure("a drain, whose plan is held back", func(f *history.Fault) {
		// However slow the machine, only the first can make the plan while the successor is away.
		successor.Kill()
		tr.Evict(f, "node1")
		relay.holdBack(replacementText, func() error { return first.Drain(t.Context(), "node1") })
		successor.Restart()
	})
	tr.Endure("a restart", func(f *history.Fault) { tr.Restart(f, "train") })
	for _, agent := range agents {
		agent.Kill()
	}
	return tr, relay, agents
}
