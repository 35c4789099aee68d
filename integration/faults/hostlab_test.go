//go:build linux && system

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
)

const (
	hostedJob                = "llama"
	hostedSize, hostedSpares = 3, 2
	hostCount                = 3
)

// hostLab is a job of writers whose launchers host its coordinator. Each launcher has
// a machine and a home folder of its own, and one rank or none. The first is on the endpoint.
type hostLab struct {
	*rig.Cluster
	writers
	net       *netlab.Lab
	rand      *rand.Rand
	launchers []*launcher

	// plan, hosts and leader are as they were when the job was last calm.
	plan   api.Plan
	hosts  []*launcher
	leader *launcher
}

type launcher struct {
	*rig.Process
	name, home string
	machine    *netlab.Host
}

// inHostLab calls test once the job runs, and then lets the job finish.
func inHostLab(t *testing.T, seed uint64, test func(*hostLab)) {
	netlab.Run(t, func(net *netlab.Lab) {
		l := &hostLab{Cluster: rig.NewCluster(t), writers: newWriters(t), net: net, rand: rand.New(rand.NewPCG(seed, 0))}
		for i := range hostedSize + hostedSpares {
			l.launchers = append(l.launchers, &launcher{name: string(rune('a' + i)), home: t.TempDir(), machine: net.AddHost()})
		}
		l.Coordinators = []string{fmt.Sprint(l.launchers[0].machine.IP, ":", labAPIPort)}
		l.start(l.launchers[:hostedSize]...)
		l.AwaitJob(hostedJob, api.Running, 1)
		l.start(l.launchers[hostedSize:]...)
		l.awaitCalm()
		test(l)
		l.finish()
		for _, n := range l.launchers {
			n.Succeed()
		}
		l.expectOneWorld()
	})
}

func (l *hostLab) start(launchers ...*launcher) {
	for _, n := range launchers {
		on := l.Under(n.machine.Command()...).With(l.variable(), "HOME="+n.home, "COORD_FAILURE_TIMEOUT="+labTimeout.String())
		on.Coordinators = nil
		n.Process = on.Ctl(append([]string{
			"run", "--name", n.name, "--nnodes", fmt.Sprint(hostedSize), "--rdzv-id", hostedJob, "--rdzv-endpoint", l.Coordinators[0],
			"--max-restarts", "1000", "--rdzv-conf", "read_timeout=600", "--simulate", "gpu=1",
		}, writerCommand...)...)
	}
}

// awaitCalm returns once the job writes, has its spares, and can survive another loss.
func (l *hostLab) awaitCalm() {
	l.T.Helper()
	l.Retry("the job to be calm", func(ctx context.Context) error {
		for _, n := range l.launchers {
			select {
			case <-n.Done():
				l.T.Fatalf("launcher %s exited with %d before the work was done", n.name, n.Wait())
			default:
			}
		}
		ctx, cancel := context.WithTimeout(ctx, labTimeout)
		defer cancel()
		return errors.Join(l.readPlan(ctx), l.readHosts(ctx))
	})
	// The first rank goes on for long enough that the generation's nodes have met.
	l.await(l.plan.UID, l.plan.Generation, 0, writesInASecond)
	for rank := 1; rank < hostedSize; rank++ {
		l.await(l.plan.UID, l.plan.Generation, rank, 1)
	}
}

func (l *hostLab) readPlan(ctx context.Context) error {
	if err := pardonFlappers(ctx, l.Client()); err != nil {
		return err
	}
	job, err := l.Client().Job(ctx, api.JobRef{Name: hostedJob})
	if err != nil {
		return err
	}
	if job.State != api.Running || strings.Contains(job.Reason, ";") || len(job.Spares) != hostedSpares {
		return fmt.Errorf("it is %s in generation %d, with the spares %q: %s", job.State, job.Generation, job.Spares, job.Reason)
	}
	l.plan, err = l.Client().Plan(ctx, api.JobRef{Name: hostedJob})
	return err
}

func (l *hostLab) readHosts(ctx context.Context) error {
	cluster, err := l.Client().Cluster(ctx)
	if err != nil {
		return err
	}
	l.hosts, l.leader = nil, nil
	for _, n := range l.launchers {
		if n.hasCopy() {
			l.hosts = append(l.hosts, n)
			if strings.Contains(cluster.Leader, n.machine.IP+":") {
				l.leader = n
			}
		}
	}
	// Hosts change places until every spare is one.
	if len(l.hosts) != hostCount || l.leader == nil || len(trial.AllBut(l.hosts, l.members()...)) != hostedSpares {
		return fmt.Errorf("the hosts are %v, and the leader is %q", l.hosts, cluster.Leader)
	}
	return nil
}

func (n *launcher) String() string { return n.name }

// hasCopy reports what the launcher last said of its copy of the store.
func (n *launcher) hasCopy() bool {
	log := n.Stderr()
	return max(strings.LastIndex(log, "launcher has a copy"), strings.Index(log, "hosting the")) >
		max(strings.LastIndex(log, "no longer has a copy"), strings.Index(log, "joining them"))
}

// members returns the launchers that have ranks, by rank. One that is started
// again before its predecessor's lease has expired has a suffix to its name.
func (l *hostLab) members() (members []*launcher) {
	for _, node := range l.plan.Nodes {
		members = append(members, l.launchers[node.Name[0]-'a'])
	}
	return members
}

// isolate is the cut between some launchers and all the others.
func (l *hostLab) isolate(some ...*launcher) (cut netlab.Cut) {
	for _, n := range l.launchers {
		if slices.Contains(some, n) {
			cut.From = append(cut.From, n.machine)
		} else {
			cut.To = append(cut.To, n.machine)
		}
	}
	return cut
}

// suffer causes a fault, and checks that it has cost no more than it must.
func (l *hostLab) suffer(name string, kind hostFault) {
	l.T.Helper()
	before, members, pauses := l.plan, l.members(), map[*launcher]int{}
	for _, n := range members {
		pauses[n] = strings.Count(n.Stderr(), supervisorSaysItPaused)
	}
	l.T.Logf("%s, with the members %v, the hosts %v and the leader %v", name, members, l.hosts, l.leader)
	cost := kind.inject(l)
	l.awaitCalm()

	want := before.Generation
	if cost.generation {
		want++
		for rank := range hostedSize {
			l.awaitGone(l.Writer(before.UID, before.Generation, rank))
		}
	}
	l.Equal("the generation", l.plan.Generation, want)
	for rank, n := range members {
		if !slices.Contains(cost.moved, n) {
			l.Equal("the holder of a survivor's rank", l.members()[rank].name, n.name)
		}
		if !slices.Contains(cost.paused, n) {
			l.Equal("the pauses of "+n.name+"'s worker", strings.Count(n.Stderr(), supervisorSaysItPaused), pauses[n])
		}
	}
	if l.expectOneWorld(); l.T.Failed() {
		l.T.Fatalf("after %s", name)
	}
}

// expectOneWorld checks that all writes so far are one job's, and that no two of its generations took turns.
func (l *hostLab) expectOneWorld() {
	l.T.Helper()
	l.Equal("the jobs that have written", l.Jobs(), []string{l.plan.UID})
	if broken := l.Check(); len(broken) > 0 {
		l.T.Error(broken)
	}
}
