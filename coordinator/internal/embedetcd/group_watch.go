package embedetcd

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/ports"
)

const (
	watchPace = 50 * time.Millisecond
	// knockTimeout bounds finding out whether a port is closed, which takes one round trip.
	knockTimeout = 200 * time.Millisecond
)

var (
	errRemoved  = errors.New("the other members of the store have gone on without this one")
	errNoQuorum = errors.New("most of the store's members have died")
)

// Died reports whether a member that this one used to hear has closed its port without resigning.
func (g *Group) Died(name string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.died[name]
}

func (g *Group) removed() bool {
	select {
	case <-g.etcd.StoppingNotify():
		return true
	default:
		return g.etcd.IsIDRemoved(uint64(g.etcd.MemberID()))
	}
}

// watch acts on deaths sooner than Raft's timeouts would. A wrong guess is safe:
// it costs an election, or this member.
func (g *Group) watch() {
	heard := map[uint64]bool{}
	var mourned uint64 // the dead leader for which an election has been called
	for await.Sleep(g.life, watchPace) {
		voters := g.Voters()
		living := slices.DeleteFunc(slices.Clone(voters), func(m Member) bool {
			heard[m.ID] = heard[m.ID] || m.Heard
			dead := !m.Heard && heard[m.ID] && refuses(g.life, m.Peer)
			g.mu.Lock()
			defer g.mu.Unlock()
			g.died[m.Name] = dead
			return dead
		})
		leader := g.etcd.Lead()
		leaderDied := leader != 0 && len(living) < len(voters) && !slices.ContainsFunc(living, func(m Member) bool { return m.ID == leader })
		switch {
		case g.removed():
			g.server.fail(errRemoved)
		case !g.caughtUp():
		case len(living) <= len(voters)/2 && len(g.Voters()) == len(voters):
			g.server.fail(errNoQuorum)
		case leaderDied && leader != mourned && living[0].Self:
			mourned = leader
			campaign(g.life, g.etcd)
		}
	}
}

func refuses(ctx context.Context, peer string) bool {
	conn, err := (&net.Dialer{Timeout: knockTimeout}).DialContext(ctx, "tcp", peer)
	if err == nil {
		conn.Close()
	}
	return ports.Refused(err)
}
