//go:build linux && system

package faults

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"syscall"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/integration/internal/rig"
	"github.com/rankcoord/rankcoord/integration/internal/trial"
)

// hostFault causes a fault in a hosted job, waits until it has had its effect, and mends it.
type hostFault struct {
	name   string
	inject func(*hostLab) cost
}

// cost is whose ranks a fault may move, whose workers it may pause, and whether it ends the generation.
type cost struct {
	moved, paused []*launcher
	generation    bool
}

// hostFaults each begin with the founder, which leads and has ranks, when they are run in these groups.
var hostFaults = map[string][]hostFault{
	"kills": {
		{"the launcher on the endpoint killed, and started again at once", (*hostLab).restartEndpoint},
		{"the leader killed", func(l *hostLab) cost { return l.end(l.leader, syscall.SIGKILL, -1) }},
		{"the leader told to leave", func(l *hostLab) cost { return l.end(l.leader, syscall.SIGTERM, 143) }},
		{"a member killed", func(l *hostLab) cost { return l.end(l.pick(l.members()), syscall.SIGKILL, -1) }},
	},
	"pauses": {
		{"the leader frozen", func(l *hostLab) cost { return l.freeze(l.leader) }},
		{"another host frozen", func(l *hostLab) cost { return l.freeze(l.pick(trial.AllBut(l.hosts, l.leader))) }},
	},
	"cuts": {
		{"the leader cut off", func(l *hostLab) cost { return l.cut(l.leader, false) }},
		{"a leader that hears but is not heard", func(l *hostLab) cost { return l.cut(l.leader, true) }},
	},
	"splits": {
		{"a host cut off with most of the job", (*hostLab).split},
		{"the launcher on the endpoint started again behind a cut", (*hostLab).restartEndpointBehindCut},
	},
}

func (l *hostLab) pick(from []*launcher) *launcher { return from[l.rand.IntN(len(from))] }

func (l *hostLab) costOfLosing(n *launcher) cost {
	return cost{moved: []*launcher{n}, paused: []*launcher{n}, generation: slices.Contains(l.members(), n)}
}

func (l *hostLab) restartEndpoint() cost {
	n := l.launchers[0]
	n.Kill()
	l.start(n)
	l.awaitReplacement(n)
	return l.costOfLosing(n)
}

func (l *hostLab) restartEndpointBehindCut() cost {
	n := l.launchers[0]
	l.net.Partition(l.isolate(n))
	n.Kill()
	l.start(n)
	l.awaitLoss(n)
	l.net.Partition()
	return l.costOfLosing(n)
}

func (l *hostLab) end(n *launcher, signal syscall.Signal, status int) cost {
	n.Signal(signal)
	l.Equal("the exit status", n.Wait(), status)
	l.awaitLoss(n)
	l.start(n)
	return l.costOfLosing(n)
}

// freeze stops only the launcher, so its worker would go on writing if it were let.
func (l *hostLab) freeze(n *launcher) cost {
	n.Signal(syscall.SIGSTOP)
	l.awaitLoss(n)
	n.Signal(syscall.SIGCONT)
	return l.costOfLosing(n)
}

func (l *hostLab) cut(n *launcher, oneWay bool) cost {
	cut := l.isolate(n)
	cut.OneWay = oneWay
	l.net.Partition(cut)
	l.awaitLoss(n)
	l.net.Partition()
	return l.costOfLosing(n)
}

// split leaves one member with the two hosts that can elect a leader, and have no ranks.
// Its worker fails, as it would in a collective. That side could then form the job, but must
// not, since the side with most of it goes on writing.
func (l *hostLab) split() cost {
	alone := l.pick(trial.AllBut(l.members(), l.hosts...))
	most := trial.AllBut(l.members(), alone)
	l.net.Partition(l.isolate(most...))
	pid, err := strconv.Atoi(l.Writer(l.plan.UID, l.plan.Generation, slices.Index(l.members(), alone)).PID)
	l.Must(err)
	l.Must(syscall.Kill(pid, syscall.SIGKILL))
	// That is time for an election, for the leases to expire, and for the nodes to be found silent.
	l.await(l.plan.UID, l.plan.Generation, slices.Index(l.members(), most[0]), 3*int(labTimeout.Seconds())*writesInASecond)
	l.net.Partition()
	l.awaitReplacement(alone)
	return cost{moved: []*launcher{alone}, paused: l.members(), generation: true}
}

// awaitLoss returns once the others have gone on without a launcher, and another has its copy and its rank.
func (l *hostLab) awaitLoss(lost *launcher) {
	l.T.Helper()
	l.awaitReplacement(lost)
	if slices.Contains(l.hosts, lost) {
		rig.Eventually(l.T, "another launcher to take the copy of "+lost.name, func() error {
			if hosts := slices.DeleteFunc(trial.AllBut(l.launchers, lost), func(n *launcher) bool { return !n.hasCopy() }); len(hosts) < hostCount {
				return fmt.Errorf("the hosts are %v", hosts)
			}
			return nil
		})
	}
}

func (l *hostLab) awaitReplacement(lost *launcher) {
	l.T.Helper()
	if rank := slices.Index(l.members(), lost); rank >= 0 {
		l.await(l.plan.UID, l.plan.Generation+1, rank, writesInASecond/2)
	}
}

func (l *hostLab) restartJob() cost {
	l.Retry("the restart", func(ctx context.Context) error {
		return l.Client().Restart(ctx, api.JobRef{Name: hostedJob}, l.plan.Generation)
	})
	l.awaitReplacement(l.members()[0])
	return cost{generation: true}
}
