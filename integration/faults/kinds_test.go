//go:build linux && system

package faults

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
	"github.com/rankcoord/rankcoord/internal/await"
)

// faultKind causes a fault, says what it may cost, waits until it has had its effect, and mends it.
type faultKind struct {
	name   string
	inject func(*faultLab, *history.Fault)
}

var nodeFaults = []faultKind{
	{"a worker's failure", (*faultLab).failWorker},
	{"a restart", func(l *faultLab, f *history.Fault) { job, _, _ := l.pick(); l.Restart(f, job) }},
	{"a drain", (*faultLab).drainMember},
	{"a device's failure", (*faultLab).failDevice},
	{"a job deleted and submitted again", (*faultLab).resubmit},
	{"a rack cut off, with a spare in it", (*faultLab).cutRack},
	{"a dead machine", (*faultLab).killMachine},
	{"a node that hears but is not heard", (*faultLab).muteNode},
	{"an agent killed and restarted", (*faultLab).killAgent},
	{"a node cut off from etcd only", (*faultLab).cutFromEtcd},
	{"a node cut off from gossip only", (*faultLab).cutFromGossip},
}

var controlFaults = []faultKind{
	{"the leader killed", func(l *faultLab, _ *history.Fault) { l.stop(rig.AwaitLeader(l.T, l.coordinators...), syscall.SIGKILL) }},
	{"etcd's leader killed", func(l *faultLab, _ *history.Fault) { l.stop(l.etcdLeader(), syscall.SIGKILL) }},
	{"the leader restarted", func(l *faultLab, _ *history.Fault) { l.stop(rig.AwaitLeader(l.T, l.coordinators...), syscall.SIGTERM) }},
	{"a drain while the leader is paused past its lease", (*faultLab).pauseLeader},
	{"the leader cut off", (*faultLab).cutLeader},
	{"a node that does not hear the coordinators", (*faultLab).deafenNode},
	{"all nodes cut off, returning one by one", (*faultLab).cutAllNodes},
	{"all coordinators killed, and an agent too", (*faultLab).killControlPlane},
}

func (l *faultLab) failWorker(f *history.Fault) {
	job, seat, agent := l.pick()
	f.Jobs, f.Blamed = []string{job}, []string{seat.Name}
	if l.lastFailed[job] == seat.Name {
		f.Victims = f.Blamed // a node that causes two failures in a row gives way
	}
	l.lastFailed[job] = seat.Name
	for rank := seat.FirstRank; rank < seat.FirstRank+seat.Ranks; rank++ {
		l.Retry("the report of an exit", func(ctx context.Context) error {
			return agent.Client.Exit(ctx, l.Ref(job), api.Exit{Generation: l.Plans[job].Generation, Rank: rank, Status: 1})
		})
	}
}

func (l *faultLab) restartJobs(f *history.Fault) {
	for _, job := range labJobs {
		l.Restart(f, job.Name)
	}
}

func (l *faultLab) drainMember(f *history.Fault) {
	_, seat, _ := l.pick()
	l.Evict(f, seat.Name)
	l.Drain(seat.Name)
	l.AwaitRenewal(f)
	l.Undrain(seat.Name)
}

func (l *faultLab) failDevice(f *history.Fault) {
	job, seat, agent := l.pick()
	f.Jobs, f.Victims, f.Blamed = []string{job}, []string{seat.Name}, []string{seat.Name}
	l.setConditions(agent, fmt.Sprintf("%d failed it fell off the bus\n", seat.Devices[l.rand.IntN(seat.Ranks)].Index))
	l.AwaitRenewal(f)
	l.setConditions(agent, "")
	l.Undrain(seat.Name)
}

func (l *faultLab) resubmit(f *history.Fault) {
	spec := labJobs[l.rand.IntN(len(labJobs))]
	f.Jobs = []string{spec.Name}
	l.Retry("the deletion of "+spec.Name, func(ctx context.Context) error {
		if err := l.Client().Delete(ctx, l.Ref(spec.Name)); api.CodeOf(err) != api.CodeNotFound {
			return err
		}
		return nil
	})
	// A supervisor serves one job, so the new one needs its own.
	for _, agent := range l.agents {
		if slices.Contains(l.Members(spec.Name), agent.Name) {
			l.supervisors[agent][spec.Name].Wait()
		}
		l.supervisors[agent][spec.Name].Restart()
	}
	l.SubmitSpec(spec)
}

func (l *faultLab) cutRack(f *history.Fault) {
	var rack []*rig.Server
	for _, name := range l.pickRack() {
		rack = append(rack, l.agent(name))
	}
	l.lose(f, l.isolate(rack...), rack...)
	l.net.Partition()
}

func (l *faultLab) killMachine(f *history.Fault) {
	_, _, agent := l.pick()
	f.Down = []string{agent.Name}
	l.net.Partition(l.isolate(agent)) // first, since a dead machine refuses no connections
	agent.Kill()
	for _, supervisor := range l.supervisors[agent] {
		supervisor.Restart() // its workers go with it, and the next finds no agent yet
	}
	l.lose(f, l.isolate(agent), agent)
	agent.Restart()
	l.net.Partition()
}

func (l *faultLab) muteNode(f *history.Fault) {
	_, _, agent := l.pick()
	cut := l.isolate(agent)
	cut.OneWay = true
	l.lose(f, cut, agent)
	l.net.Partition()
}

// lose makes a cut, and returns once the nodes behind it are lost and replaced.
func (l *faultLab) lose(f *history.Fault, cut netlab.Cut, agents ...*rig.Server) {
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	l.Evict(f, names...)
	l.net.Partition(cut)
	l.AwaitRenewal(f)
	for _, name := range names {
		l.AwaitNode(name, "to be lost", func(n api.Node) bool { return n.State == api.Lost })
	}
}

func (l *faultLab) killAgent(f *history.Fault) {
	job, _, agent := l.pick()
	f.Down = []string{agent.Name}
	agent.Kill()
	l.awaitDetached(agent, "its agent is not running")
	agent.Restart()
	l.AwaitAnswer(agent, job)
}

func (l *faultLab) cutFromEtcd(*history.Fault) {
	job, _, agent := l.pick()
	l.net.Partition(netlab.Cut{From: l.hostsOf(agent), To: l.hostsOf(l.coordinators...), Port: labEtcdPort})
	l.awaitDetached(agent, "answers over gossip")
	l.AwaitAnswer(agent, job)
	l.net.Partition()
}

// deafenNode leaves only the node's peers to speak for it.
func (l *faultLab) deafenNode(*history.Fault) {
	job, _, agent := l.pick()
	l.net.Partition(netlab.Cut{From: l.hostsOf(l.coordinators...), To: l.hostsOf(agent), OneWay: true})
	l.awaitDetached(agent, "answers over gossip")
	l.AwaitAnswer(agent, job)
	l.net.Partition()
}

func (l *faultLab) awaitDetached(agent *rig.Server, reason string) {
	l.awaitExpiry(agent)
	l.AwaitNode(agent.Name, "to be detached", func(n api.Node) bool { return n.State == api.Detached && strings.Contains(n.Reason, reason) })
}

func (l *faultLab) cutFromGossip(f *history.Fault) {
	_, _, agent := l.pick()
	lease, own, others := l.lease(agent), l.isolate(agent), l.isolate(agent)
	own.Port, others.Port = labAgentGossipPort, labGossipPort
	l.net.Partition(own, others)
	// To a leader that is elected meanwhile, gossip has never worked for the node.
	l.AwaitNode(agent.Name, "to be suspect", func(n api.Node) bool { return n.State == api.Suspect || n.LeaseOnly || n.State == api.Lost })
	l.net.Partition()
	l.AwaitNode(agent.Name, "to answer again", func(n api.Node) bool { return n.State == api.Ready && !n.LeaseOnly })
	if l.lease(agent) != lease {
		l.excuseLapse(f, agent)
	}
}

// excuseLapse allows for a machine so slow that a node that gossip cannot reach has lost its lease as well.
func (l *faultLab) excuseLapse(f *history.Fault, agent *rig.Server) {
	f.Victims = []string{agent.Name}
	before := maps.Clone(l.Plans)
	l.AwaitCalm()
	for job, plan := range before {
		if l.Plans[job].Generation > plan.Generation && slices.ContainsFunc(plan.Nodes, func(n api.PlanNode) bool { return n.Name == agent.Name }) {
			f.Jobs = append(f.Jobs, job)
		}
	}
	l.Plans = before
}

// stop ends a coordinator, and starts it again once the others have gone on without it.
func (l *faultLab) stop(coordinator *rig.Server, signal syscall.Signal) {
	coordinator.Signal(signal)
	coordinator.Wait()
	others := trial.AllBut(l.coordinators, coordinator)
	others[0].AwaitReady()
	rig.AwaitLeader(l.T, others...)
	coordinator.Restart()
	l.awaitServing(coordinator)
}

// pauseLeader wakes a leader whose jobs have moved on, with observers' requests queued at its door.
func (l *faultLab) pauseLeader(f *history.Fault) {
	leader := rig.AwaitLeader(l.T, l.coordinators...)
	leader.Signal(syscall.SIGSTOP)
	l.bypass(leader, func() { l.drainMember(f) })
	leader.Signal(syscall.SIGCONT)
	l.awaitServing(leader)
}

func (l *faultLab) cutLeader(f *history.Fault) {
	leader := rig.AwaitLeader(l.T, l.coordinators...)
	l.net.Partition(l.isolate(leader))
	l.bypass(leader, func() {
		job, _, _ := l.pick()
		l.Restart(f, job)
		l.AwaitRenewal(f)
	})
	l.net.Partition()
	l.awaitServing(leader)
}

// bypass waits for a leader's successor, and sends it the requests that meanwhile makes.
func (l *faultLab) bypass(leader *rig.Server, meanwhile func()) {
	all := l.Coordinators
	l.Coordinators = []string{rig.AwaitLeader(l.T, trial.AllBut(l.coordinators, leader)...).Addr}
	meanwhile()
	l.Coordinators = all
}

func (l *faultLab) cutAllNodes(*history.Fault) {
	away := slices.Clone(l.agents)
	l.rand.Shuffle(len(away), func(i, j int) { away[i], away[j] = away[j], away[i] })
	l.net.Partition(netlab.Cut{From: l.hostsOf(away...), To: l.hostsOf(l.coordinators...)})
	l.awaitExpiry(away...)
	l.outlastTimeout()
	job, _, member := l.pick()
	l.AwaitAnswer(member, job)
	for i, agent := range away {
		if rest := away[i+1:]; len(rest) > 0 {
			l.net.Partition(netlab.Cut{From: l.hostsOf(rest...), To: l.hostsOf(l.coordinators...)})
		} else {
			l.net.Partition()
		}
		l.AwaitNode(agent.Name, "to return", func(n api.Node) bool { return n.State == api.Ready })
	}
}

func (l *faultLab) killControlPlane(f *history.Fault) {
	job, _, agent := l.pick()
	f.Down = []string{agent.Name}
	for _, coordinator := range l.coordinators {
		coordinator.Kill()
	}
	agent.Restart()
	l.AwaitAnswer(agent, job)
	l.outlastTimeout()
	for _, coordinator := range l.coordinators {
		coordinator.Restart()
	}
	l.awaitServing(l.coordinators...)
}

// outlastTimeout makes a fault last long enough to do harm. Nothing is expected to happen meanwhile.
func (l *faultLab) outlastTimeout() { await.Sleep(l.T.Context(), labTimeout) }
