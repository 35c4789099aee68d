//go:build linux && system

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

const (
	labTimeout = 4 * time.Second

	labAPIPort, labEtcdPort, labGossipPort = 9000, 9001, 9003
	labAgentPort, labAgentGossipPort       = 9010, 9011
)

// labJobs fit the lab's seven nodes with any three of them gone. They share at least one node.
var labJobs = []api.JobSpec{
	{Name: "alpha", Nodes: 4, ProcsPerNode: 2, Spares: 1},
	{Name: "beta", Nodes: 4, ProcsPerNode: 2},
}

// faultLab is three coordinators and seven agents, each on a host of its
// own. Every node runs writers for both jobs, whenever it has ranks in them.
type faultLab struct {
	*trial.Trial
	net                  *netlab.Lab
	rand                 *rand.Rand
	conditions           string // the folder of the simulated devices' conditions
	coordinators, agents []*rig.Server
	hosts                map[*rig.Server]*netlab.Host
	etcd                 *clientv3.Client
	writers              writers
	// supervisors are each node's `coordctl work`, by job.
	supervisors map[*rig.Server]map[string]*rig.Process
	// lastFailed has the node of each job's latest failed worker.
	lastFailed map[string]string
}

// inFaultLab calls test in a lab of its own, once its jobs run.
func inFaultLab(t *testing.T, seed uint64, test func(*faultLab)) {
	netlab.Run(t, func(net *netlab.Lab) {
		l := &faultLab{
			Trial: &trial.Trial{Cluster: rig.NewCluster(t)}, net: net, rand: rand.New(rand.NewPCG(seed, 0)), conditions: t.TempDir(),
			hosts: map[*rig.Server]*netlab.Host{}, writers: newWriters(t), supervisors: map[*rig.Server]map[string]*rig.Process{},
			lastFailed: map[string]string{},
		}
		l.startCoordinators()
		for i := range 7 {
			l.startAgent(fmt.Sprint("node", 7+i)) // so that node10 must sort after node9
		}
		l.Trial = trial.New(l.Cluster, slices.Concat(l.coordinators, l.agents), labJobs...)
		l.awaitWriters()
		test(l)
		t.Logf("%d answers kept every promise", l.History.Answers())
	})
}

func (l *faultLab) startCoordinators() {
	hosts := []*netlab.Host{l.net.AddHost(), l.net.AddHost(), l.net.AddHost()}
	var endpoints []string
	for _, host := range hosts {
		l.Coordinators = append(l.Coordinators, fmt.Sprint(host.IP, ":", labAPIPort))
		endpoints = append(endpoints, fmt.Sprint("https://", host.IP, ":", labEtcdPort))
	}
	for i, host := range hosts {
		s := l.Under(host.Command()...).StartCoordinator(l.Coordinators[i], "--peers", strings.Join(l.Coordinators, ","), "--failure-timeout", labTimeout.String())
		l.coordinators, l.hosts[s] = append(l.coordinators, s), host
	}
	l.etcd = l.Etcd(clientv3.Config{Endpoints: endpoints, TLS: l.Trust().EtcdClientTLS()})
}

func (l *faultLab) startAgent(name string) {
	host := l.net.AddHost()
	s := l.Under(host.Command()...).StartAgentAt(fmt.Sprint(host.IP, ":", labAgentPort), name, "--simulate", "gpu=4,conditions="+filepath.Join(l.conditions, name))
	l.agents, l.hosts[s] = append(l.agents, s), host
	l.supervisors[s] = map[string]*rig.Process{}
	for _, job := range labJobs {
		args := append([]string{"work", "--job", job.Name, "--agent", s.Addr}, writerCommand...)
		l.supervisors[s][job.Name] = l.Under(host.Command()...).With(l.writers.variable()).Ctl(args...)
	}
}

// awaitWriters returns once every rank of the jobs' present generations has been seen to write.
func (l *faultLab) awaitWriters() {
	l.T.Helper()
	for _, plan := range l.Plans {
		// The first rank goes on for long enough that the generation's nodes have met.
		l.writers.await(plan.UID, plan.Generation, 0, writesInASecond/2)
		for rank := 1; rank < plan.WorldSize; rank++ {
			l.writers.await(plan.UID, plan.Generation, rank, 1)
		}
	}
}

// pardonFlappers undrains the nodes that have been lost so often that they are
// held out, since a long run would otherwise be left with none. It fails if there were any.
func pardonFlappers(ctx context.Context, client *api.Client) error {
	nodes, err := client.Nodes(ctx)
	for _, node := range nodes {
		if node.HeldOut {
			err = errors.Join(err, fmt.Errorf("%s is held out", node.Name), client.Undrain(ctx, node.Name))
		}
	}
	return err
}

func (l *faultLab) setConditions(agent *rig.Server, text string) {
	l.Must(os.WriteFile(filepath.Join(l.conditions, agent.Name), []byte(text), 0o600))
}

func (l *faultLab) hostsOf(servers ...*rig.Server) (hosts []*netlab.Host) {
	for _, s := range servers {
		hosts = append(hosts, l.hosts[s])
	}
	return hosts
}

// isolate is the cut between some servers and all the others.
func (l *faultLab) isolate(servers ...*rig.Server) netlab.Cut {
	return netlab.Cut{From: l.hostsOf(servers...), To: l.hostsOf(trial.AllBut(slices.Concat(l.coordinators, l.agents), servers...)...)}
}

func (l *faultLab) agent(name string) *rig.Server {
	return l.agents[slices.IndexFunc(l.agents, func(s *rig.Server) bool { return s.Name == name })]
}

// pick returns a job and one of its nodes, at random.
func (l *faultLab) pick() (job string, seat api.PlanNode, agent *rig.Server) {
	job = labJobs[l.rand.IntN(len(labJobs))].Name
	seats := l.Plans[job].Nodes
	seat = seats[l.rand.IntN(len(seats))]
	return job, seat, l.agent(seat.Name)
}

// pickRack returns alpha's spare and two of its members. Half of each job is
// left, as otherwise the coordinator must take itself for the one cut off.
func (l *faultLab) pickRack() []string {
	spares := l.AwaitJobThat("alpha", "to have a spare", func(job api.Job) bool { return len(job.Spares) > 0 }).Spares
	for {
		members := l.Members("alpha")
		order := l.rand.Perm(len(members))
		rack := []string{spares[0], members[order[0]], members[order[1]]}
		if len(trial.AllBut(l.Members("beta"), rack...)) >= 2 {
			return rack
		}
	}
}

// lease returns the id of a node's lease, or 0 if it has none.
func (l *faultLab) lease(agent *rig.Server) (id int64) {
	l.Retry("the lease of "+agent.Name, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, labTimeout)
		defer cancel()
		resp, err := l.etcd.Get(ctx, etcdstore.DefaultPrefix+"alive/"+agent.Name)
		if err == nil && len(resp.Kvs) > 0 {
			id = resp.Kvs[0].Lease
		}
		return err
	})
	return id
}

func (l *faultLab) awaitExpiry(agents ...*rig.Server) {
	for _, agent := range agents {
		rig.Eventually(l.T, "the lease of "+agent.Name+" to expire", func() error {
			if l.lease(agent) != 0 {
				return errors.New("it is held")
			}
			return nil
		})
	}
}

// etcdLeader returns the coordinator whose member leads etcd, which need not be the one that plans.
func (l *faultLab) etcdLeader() (leader *rig.Server) {
	l.Retry("etcd's leader", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, labTimeout)
		defer cancel()
		for i, endpoint := range l.etcd.Endpoints() {
			if status, err := l.etcd.Status(ctx, endpoint); err == nil && status.Leader == status.Header.MemberId {
				leader = l.coordinators[i]
				return nil
			}
		}
		return errors.New("no member leads")
	})
	return leader
}

// awaitServing returns once a coordinator has caught up with the others.
func (l *faultLab) awaitServing(coordinators ...*rig.Server) {
	for _, s := range coordinators {
		s.AwaitReady()
	}
	rig.AwaitLeader(l.T, l.coordinators...)
}
