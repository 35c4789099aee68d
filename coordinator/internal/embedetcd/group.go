package embedetcd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"

	"github.com/rankcoord/rankcoord/internal/address"
)

// GroupSize is how many members a whole Group has. It has one more while one replaces another.
const GroupSize = 3

// A Group is a cluster of members in memory, as one of them sees it. It begins
// as one lone member with no peer port. Others join as learners, and its leader
// decides who votes. A member that stops has forgotten its votes, and so can
// come back only as a new one. It is safe for concurrent use.
type Group struct {
	server *Server
	etcd   *etcdserver.EtcdServer
	links  rafthttp.Transporter
	tls    transport.TLSInfo
	// life ends when the member is closed.
	life context.Context
	// entered is the index of the log from which this member is one.
	entered uint64

	// changing keeps changes of membership apart, since Raft silently drops a second one.
	changing sync.Mutex

	mu   sync.Mutex
	port *peerPort // nil while a founder is alone
	died map[string]bool
}

// Member is one of a Group's.
type Member struct {
	ID   uint64
	Name string
	// Peer is the host:port for other members. Its port is 0 for a founder that has not been given an address.
	Peer       string
	ClientPort int
	Learner    bool
	Self       bool
	// Heard is whether this member has a working connection to it.
	Heard bool
}

// Host returns the member's address.
func (m Member) Host() string {
	host, _, _ := net.SplitHostPort(m.Peer)
	return host
}

// Group returns the group of a member that has a Config.Name, or else nil.
func (s *Server) Group() *Group { return s.group }

// Members lists the members as far as this one has applied the log.
func (g *Group) Members() (members []Member) {
	for _, m := range g.etcd.Cluster().Members() {
		member := Member{ID: uint64(m.ID), Name: m.Name, Peer: addressOf(m), Learner: m.IsLearner, Self: m.ID == g.etcd.MemberID()}
		member.Heard = member.Self || !g.links.ActiveSince(m.ID).IsZero()
		if len(m.ClientURLs) > 0 {
			member.ClientPort = address.Port(hostOf(m.ClientURLs[0]))
		}
		members = append(members, member)
	}
	return members
}

// Voters lists the members that are no learners.
func (g *Group) Voters() []Member {
	return slices.DeleteFunc(g.Members(), func(m Member) bool { return m.Learner })
}

// Leads reports whether this member believes that it is Raft's leader.
func (g *Group) Leads() bool { return leads(g.etcd) }

// HasLeader reports whether this member knows of a leader.
func (g *Group) HasLeader() bool { return g.etcd.Lead() != 0 }

// WhileLeading waits until this member leads, and runs lead with a context that
// ends when it has lost the lead. It returns nil in that case.
func (g *Group) WhileLeading(ctx context.Context, lead func(context.Context) error) error {
	if !g.awaitLead(ctx, true) {
		return context.Cause(ctx)
	}
	leading, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		g.awaitLead(leading, false)
		stop()
	}()
	if err := lead(leading); leading.Err() == nil || ctx.Err() != nil {
		return err
	}
	return nil
}

func (g *Group) awaitLead(ctx context.Context, want bool) bool {
	for changed := g.etcd.LeaderChangedNotify(); g.Leads() != want; changed = g.etcd.LeaderChangedNotify() {
		select {
		case <-changed:
		case <-time.After(time.Second): // etcd does not tell when it is left with no leader
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// Readdress records the host at which the others reach a member. A founder's first address opens its peer port.
func (g *Group) Readdress(ctx context.Context, m Member, host string) error {
	port := address.Port(m.Peer)
	if m.Self {
		own, err := g.openPort()
		if err != nil {
			return err
		}
		port = own.number()
	}
	return g.change(ctx, func(ctx context.Context) ([]*membership.Member, error) {
		url := g.server.cfg.url(net.JoinHostPort(host, strconv.Itoa(port))).String()
		return g.etcd.UpdateMember(ctx, membership.Member{ID: types.ID(m.ID), RaftAttributes: membership.RaftAttributes{PeerURLs: []string{url}, IsLearner: m.Learner}})
	})
}

// Promote gives a learner its vote.
func (g *Group) Promote(ctx context.Context, m Member) error {
	return g.change(ctx, func(ctx context.Context) ([]*membership.Member, error) { return g.etcd.PromoteMember(ctx, m.ID) })
}

// Remove takes a member out, which then stops if it is running.
func (g *Group) Remove(ctx context.Context, m Member) error {
	return g.change(ctx, func(ctx context.Context) ([]*membership.Member, error) { return g.etcd.RemoveMember(ctx, m.ID) })
}

var errNotLeading = errors.New("it does not lead")

func (g *Group) change(ctx context.Context, propose func(context.Context) ([]*membership.Member, error)) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	if !g.Leads() {
		return errNotLeading
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	if _, err := propose(ctx); err != nil {
		return fmt.Errorf("changing etcd's members: %w", err)
	}
	return nil
}
