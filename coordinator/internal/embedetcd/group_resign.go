package embedetcd

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"

	"github.com/rankcoord/rankcoord/internal/await"
)

const (
	// resignLimit bounds handing over. A member that has not left by then is missed, as one that is killed would be.
	resignLimit = 2 * time.Second
	// lastToLeave is how long a leader that resigns lets its followers go first, as they all do when a job ends.
	lastToLeave = 30 * time.Millisecond
)

// resign takes this member out of the group, so that the rest keep a quorum however many more leave.
func (g *Group) resign() {
	ctx, cancel := context.WithTimeout(context.Background(), resignLimit)
	defer cancel()
	self := Member{ID: uint64(g.etcd.MemberID())}
	for followed := time.Now(); !g.removed(); {
		others := slices.DeleteFunc(g.Voters(), func(m Member) bool { return m.Self || !m.Heard })
		leader := slices.IndexFunc(others, func(m Member) bool { return m.ID == g.etcd.Lead() })
		switch {
		case len(others) == 0:
			return
		case leader >= 0:
			if followed = time.Now(); g.call(ctx, others[leader].Peer, resignPath, self, new(any)) == nil {
				return
			}
		case g.Leads() && time.Since(followed) > lastToLeave:
			g.handOver(ctx, others[0])
		}
		if !await.Sleep(ctx, groupPace) {
			return
		}
	}
}

func (g *Group) handOver(ctx context.Context, to Member) {
	_ = g.change(ctx, func(ctx context.Context) ([]*membership.Member, error) { // the caller looks at who leads
		ctx, cancel := context.WithTimeout(ctx, handoverTimeout)
		defer cancel()
		go g.etcd.MoveLeader(ctx, uint64(g.etcd.MemberID()), to.ID) //nolint:errcheck // it would look only once a tick
		g.awaitLead(ctx, false)
		return nil, nil
	})
}
