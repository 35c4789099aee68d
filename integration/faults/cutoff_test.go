//go:build linux && system

package faults

import (
	"strings"
	"syscall"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/history"
	"github.com/rankcoord/rankcoord/integration/internal/netlab"
)

func TestSystemCutOffRankStopsBeforeItsReplacementStarts(t *testing.T) {
	t.Parallel()
	inCutLabs(t, []way{runHosted, runStanding, work, env}, func(l *cutLab) {
		l.start(2, 1)
		l.isolate()
		l.await(l.uid, 2, 0, writesInASecond/2)
		replaced := l.awaitPause()
		l.net.Partition()
		l.awaitGone(replaced)
		l.Equal("the replaced writer", l.Writer(l.uid, 1, 0), replaced)
		l.expectNoPause(l.nodes[1:]...)
	})
}

// A frozen agent decides nothing, and wakes with a plan that is out of date.
func TestSystemRankOfAFrozenAgentStopsBeforeItsReplacementStarts(t *testing.T) {
	t.Parallel()
	inCutLabs(t, []way{work}, func(l *cutLab) {
		l.start(2, 1)
		l.nodes[0].agent.Signal(syscall.SIGSTOP)
		l.await(l.uid, 2, 0, 1)
		replaced := l.awaitPause()
		l.nodes[0].agent.Signal(syscall.SIGCONT)
		l.awaitGone(replaced)
	})
}

// The node hears its peers again, but not the coordinator, and its agent has restarted meanwhile.
func TestSystemReplacedRankStaysPausedAmongItsPeers(t *testing.T) {
	t.Parallel()
	inCutLabs(t, []way{work}, func(l *cutLab) {
		l.start(3, 1)
		l.isolate()
		l.await(l.uid, 2, 0, 1)
		replaced := l.awaitPause()
		l.Coordd.Kill()
		l.nodes[0].agent.Restart()
		l.net.Partition()
		l.await(l.uid, 2, 0, pastTheLease)
		l.Coordd.Restart()
		l.awaitGone(replaced)
	})
}

func TestSystemCutWithNoReplacementResumes(t *testing.T) {
	t.Parallel()
	inCutLabs(t, []way{runHosted, work}, func(l *cutLab) {
		l.start(2, 0)
		l.isolate()
		l.awaitPause()
		l.AwaitJob(cutJob, api.Degraded, 1)
		l.net.Partition()
		l.awaitAll(1)
		l.finish()
		l.expectSuccess()
	})
}

func TestSystemOnlyACutPausesWhileTheControlPlaneIsDown(t *testing.T) {
	t.Parallel()
	inCutLabs(t, []way{runStanding, work}, func(l *cutLab) {
		l.start(2, 0)
		l.Coordd.Kill()
		l.awaitAll(pastTheLease)
		if l.way == work {
			l.nodes[0].agent.Kill()
			l.awaitAll(writesInASecond)
			l.nodes[1].agent.Restart()
			l.awaitAll(writesInASecond)
			l.nodes[0].agent.Restart()
			l.awaitAll(pastTheLease)
		}
		l.expectNoPause(l.nodes...)

		// Nobody can have given a rank away meanwhile, which the nodes can tell each other.
		l.isolate()
		l.awaitPause()
		l.net.Partition()
		l.awaitAll(1)
		if l.way == work {
			l.nodes[0].agent.Signal(syscall.SIGSTOP)
			l.awaitPause()
			l.nodes[0].agent.Signal(syscall.SIGCONT)
			l.awaitAll(1)
		}
		l.Coordd.Restart()
		l.finish()
		l.expectSuccess()
	})
}

func TestSystemNothingPausesOnceTheHostIsDead(t *testing.T) {
	t.Parallel()
	inCutLabs(t, []way{runHosted}, func(l *cutLab) {
		l.start(2, 0)
		l.nodes[1].supervisor.Kill()
		l.await(l.uid, 1, 0, pastTheLease)
		l.isolate()
		l.await(l.uid, 1, 0, 3*writesInASecond)
		l.expectNoPause(l.nodes[0])
	})
}

func TestSystemBlockedGossipPortShowsInStatus(t *testing.T) {
	t.Parallel()
	inCutLabs(t, []way{work}, func(l *cutLab) {
		l.prepare = func(*netlab.Host) {
			l.net.Partition(netlab.Cut{From: []*netlab.Host{l.nodes[0].host}, To: []*netlab.Host{l.nodes[1].host, l.nodes[2].host}, Port: labAgentGossipPort})
		}
		l.start(3, 0)
		l.AwaitJobThat(cutJob, "to lack protection", func(job api.Job) bool { return job.Unprotected != "" })
		l.awaitAll(writesInASecond) // in which the others would say so too
		l.Contains(strings.Join(strings.Fields(l.Ctl("status", cutJob).Succeed()), " "), "Unprotected: workers on a would not be paused")

		l.Coordd.Kill()
		l.awaitAll(pastTheLease)
		l.expectNoPause(l.nodes...)
		l.Coordd.Restart()
		l.net.Partition()
		l.AwaitJobThat(cutJob, "to be protected", func(job api.Job) bool { return job.Unprotected == "" })
	})
}

func TestSystemCutWhileAllWorkersFinish(t *testing.T) {
	t.Parallel()
	for name, spares := range map[string]int{"no_spare": 0, "spare": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inCutLabs(t, []way{runHosted, work}, func(l *cutLab) {
				l.start(2, spares)
				l.isolate()
				l.finish()
				l.AwaitReason(cutJob, api.Running, "as the job finishes")
				l.net.Partition()
				l.expectSuccess()
			})
		})
	}
}

func TestSystemLapsedLeaseBehindARejectingFirewallStopsNothing(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"one_node": 1, "two_nodes": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inCutLabs(t, []way{runStanding}, func(l *cutLab) {
				lapse := netlab.Cut{Port: labEtcdPort}
				l.prepare = func(host *netlab.Host) {
					l.net.Reject(host, firstPort, lastPort)
					lapse.From, lapse.To = append(lapse.From, host), []*netlab.Host{l.control}
				}
				l.start(size, 0)
				l.net.Partition(lapse)
				l.AwaitNode("a", "to have lost its lease", func(n api.Node) bool { return n.State != api.Ready })
				l.awaitAll(pastTheLease)
				l.net.Partition()
				l.AwaitReadyNode("a")
				l.finish()
				l.expectSuccess()
				l.expectNoPause(l.nodes...)
			})
		})
	}
}

// A node that has never reached its peers cannot tell that it is cut off, so its
// writer does go on beside its replacement. The checker must see that.
func TestSystemCheckerSeesTwoGenerationsWriteInTurn(t *testing.T) {
	t.Parallel()
	inCutLabs(t, []way{work}, func(l *cutLab) {
		l.prepare = func(host *netlab.Host) { l.net.Reject(host, labAgentGossipPort, labAgentGossipPort) }
		l.start(2, 1)
		l.isolate()
		l.await(l.uid, 2, 0, 1)
		l.await(l.uid, 1, 0, 1)
		l.wantBroken = []history.Violation{{Promise: 10, Text: "rank 0 of job " + l.uid + " wrote in generation 1 after generation 2 had"}}
	})
}
