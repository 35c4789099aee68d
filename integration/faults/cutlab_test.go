//go:build linux && system

package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
)

const (
	cutTimeout = 3 * time.Second
	// pastTheLease is how many writes outlast a lease, and the time in which a node then finds itself cut off.
	pastTheLease = int(cutTimeout/time.Second+2) * writesInASecond

	cutJob                 = "llama"
	firstPort, lastPort    = 9100, 9199 // for launchers' gossip, and for masters
	supervisorSaysItPaused = "workers are paused"
)

// A way is how a job's workers are run.
type way string

const (
	runHosted   way = "run_hosted" // node b hosts the coordinator
	runStanding way = "run_standing"
	work        way = "work"
	env         way = "env"
)

// cutLab is one job of writers, with one on each node. The nodes are named from a, in the order of their ranks.
type cutLab struct {
	*rig.Cluster
	writers
	net     *netlab.Lab
	way     way
	size    int
	uid     string
	control *netlab.Host
	nodes   []*cutNode
	// prepare, if set, is called before anything starts on a node's host.
	prepare func(*netlab.Host)
	// wantBroken is what the writes must show in the end.
	wantBroken []history.Violation
}

type cutNode struct {
	host       *netlab.Host
	agent      *rig.Server // nil for a launcher
	supervisor *rig.Process
}

// inCutLabs calls test in a lab of its own for each way. The labs mostly wait for timeouts, so they run side by side.
func inCutLabs(t *testing.T, ways []way, test func(*cutLab)) {
	var labs sync.WaitGroup
	for _, way := range ways {
		labs.Go(func() {
			t.Run(string(way), func(t *testing.T) {
				netlab.Run(t, func(net *netlab.Lab) {
					l := &cutLab{Cluster: rig.NewCluster(t), writers: newWriters(t), net: net, way: way}
					l.Env = append(l.Env, l.variable())
					test(l)
					l.Equal("the broken promises", l.Check(), l.wantBroken)
				})
			})
		})
	}
	labs.Wait()
}

// start returns once a job of a size has been writing for a second, and its spares stand by.
func (l *cutLab) start(size, spares int) {
	l.size, l.control = size, l.net.AddHost()
	for range size + spares {
		l.nodes = append(l.nodes, &cutNode{host: l.net.AddHost()})
	}
	if l.way == runHosted {
		l.control = l.nodes[1].host
	}
	l.Coordinators = []string{fmt.Sprint(l.control.IP, ":", labAPIPort)}
	if l.way != runHosted {
		l.Coordd = l.Under(l.control.Command()...).StartCoordinator(l.Coordinators[0], "--failure-timeout", cutTimeout.String())
		l.Coordd.AwaitReady()
	}
	for i := range size {
		l.startNode(i)
	}
	if l.way == work || l.way == env {
		l.Submit(cutJob, fmt.Sprintf("nodes: %d, procs_per_node: 1, spares: %d", size, spares))
	}
	l.uid = l.AwaitJob(cutJob, api.Running, 1).UID
	for i := range spares {
		l.startNode(size + i)
	}
	l.AwaitJobThat(cutJob, "to have its spares", func(job api.Job) bool { return len(job.Spares) == spares })
	l.awaitAll(1)
	l.awaitAll(writesInASecond)
}

func (l *cutLab) startNode(i int) {
	n, name := l.nodes[i], string(rune('a'+i))
	if l.prepare != nil {
		l.prepare(n.host)
	}
	on := l.Under(n.host.Command()...)
	args := []string{"run", "--name", name, "--nnodes", fmt.Sprint(l.size), "--rdzv-id", cutJob, "--simulate", "gpu=1", "--port-range", fmt.Sprint(firstPort, "-", lastPort)}
	agent := fmt.Sprint("127.0.0.1:", labAgentPort)
	switch l.way {
	case runHosted:
		on = on.With("COORD_FAILURE_TIMEOUT=" + cutTimeout.String())
		on.Coordinators, args = nil, append(args, "--rdzv-endpoint", l.Coordinators[0])
	case work:
		args = []string{"work", "--job", cutJob, "--agent", agent}
	case env:
		args = []string{"env", cutJob, "--agent", agent, "--"}
	}
	if l.way == work || l.way == env {
		n.agent = on.StartAgentAt(agent, name, "--simulate", "gpu=1")
		n.agent.Await("msg=registered")
	}
	n.supervisor = on.Ctl(append(args, writerCommand...)...)
}

// awaitAll returns once every rank of the first generation has made count more writes.
func (l *cutLab) awaitAll(count int) {
	l.T.Helper()
	l.await(l.uid, 1, 0, count)
	for rank := 1; rank < l.size; rank++ {
		l.await(l.uid, 1, rank, 1)
	}
}

// isolate cuts node a, and so rank 0, off from everything.
func (l *cutLab) isolate() {
	hosts := []*netlab.Host{l.control}
	for _, n := range l.nodes {
		hosts = append(hosts, n.host)
	}
	l.net.Partition(netlab.Cut{From: hosts[1:2], To: slices.Compact(trial.AllBut(hosts, hosts[1]))})
}

// awaitPause returns the first writer of rank 0, once the kernel has it stopped.
func (l *cutLab) awaitPause() history.Writer {
	l.T.Helper()
	l.nodes[0].supervisor.Await(supervisorSaysItPaused)
	rig.Eventually(l.T, "rank 0 to be stopped", func() error {
		if stat := rig.Text(l.T, "/proc/"+l.Writer(l.uid, 1, 0).PID+"/stat"); !strings.Contains(stat, ") T ") {
			return errors.New(stat)
		}
		return nil
	})
	return l.Writer(l.uid, 1, 0)
}

// expectNoPause checks that the workers of some nodes have never been paused.
func (l *cutLab) expectNoPause(nodes ...*cutNode) {
	l.T.Helper()
	for _, n := range nodes {
		if strings.Contains(n.supervisor.Stderr(), supervisorSaysItPaused) {
			l.T.Errorf("the workers on %s were paused", n.host.IP)
		}
	}
}

// expectSuccess checks that the supervisors all exit 0, and that no second generation has run.
func (l *cutLab) expectSuccess() {
	l.T.Helper()
	for _, n := range l.nodes {
		n.supervisor.Succeed()
	}
	for rank := range l.size {
		l.Equal("the second generation's writer", l.Writer(l.uid, 2, rank), history.Writer{})
	}
}
