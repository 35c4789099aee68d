package embedetcd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
)

// groupPace is how often a member looks again while it enters or leaves.
const groupPace = 5 * time.Millisecond

// joinGroup makes this member a learner, and returns once it has a vote.
func (s *Server) joinGroup(ctx context.Context) error {
	g := s.group
	port, err := g.openPort()
	if err != nil {
		return err
	}
	s.cfg.Self = net.JoinHostPort(s.cfg.Advertise, strconv.Itoa(port.number()))
	self := Member{Name: s.cfg.Name, Peer: s.cfg.Self, ClientPort: s.ClientPort()}
	// etcd refuses to start if the list is outdated, as it is when the other newcomer has just entered.
	for attempt := 0; s.etcd == nil; attempt++ {
		var in admission
		if err := g.call(ctx, s.cfg.Join, enterPath, self, &in); err != nil {
			return fmt.Errorf("asking %s: %w", s.cfg.Join, err)
		}
		g.entered = in.Index
		err := s.startInMemory(ctx, func(context.Context) error { return s.launch(origin{members: in.Peers}) })
		if err != nil && attempt == GroupSize {
			return err
		}
	}
	g.serve(port)
	for !g.caughtUp() || !slices.ContainsFunc(g.Voters(), func(m Member) bool { return m.Self }) {
		select {
		case err := <-s.errs:
			return err
		case <-s.etcd.StoppingNotify():
			return errRemoved
		case <-s.guard.Done():
			return context.Cause(s.guard)
		case <-ctx.Done():
			return fmt.Errorf("waiting for a vote: %w", context.Cause(ctx))
		case <-time.After(groupPace):
		}
	}
	return nil
}

// admission is the answer to a newcomer: every member's peer address, and an index of the log that has its entry.
type admission struct {
	Peers []string
	Index uint64
}

// caughtUp is false while a newcomer replays the log, and so has an outdated view of the members.
func (g *Group) caughtUp() bool { return g.etcd.AppliedIndex() >= g.entered }

// enter adds a learner, which cannot cost the quorum.
func (g *Group) enter(ctx context.Context, m Member) (_ admission, err error) {
	if r := g.openedPort().ask(ctx, m.Peer); r.err != nil {
		return admission{}, fmt.Errorf("it cannot reach %s: %w", m.Peer, r.err)
	}
	err = g.change(ctx, func(ctx context.Context) ([]*membership.Member, error) {
		switch members := g.Members(); {
		case slices.ContainsFunc(members, func(other Member) bool { return other.Peer == m.Peer && other.Learner }):
			return nil, nil
		case len(members) > GroupSize:
			return nil, errors.New("the group is full")
		}
		cfg := g.server.cfg
		learner := cfg.newLearner(m.Peer)
		learner.Name, learner.ClientURLs = m.Name, []string{cfg.url(net.JoinHostPort(m.Host(), strconv.Itoa(m.ClientPort))).String()}
		return g.etcd.AddMember(ctx, learner)
	})
	in := admission{Index: g.etcd.CommittedIndex()}
	for _, member := range g.Members() {
		in.Peers = append(in.Peers, member.Peer)
	}
	return in, err
}

// ready reports whether this member has the log up to its own entry, and hears all the others.
func (g *Group) ready() bool {
	return g.caughtUp() && !slices.ContainsFunc(g.Members(), func(m Member) bool { return !m.Heard })
}

// Ready asks a learner whether it could vote.
func (g *Group) Ready(ctx context.Context, m Member) (ready bool) {
	if m.Heard && g.call(ctx, m.Peer, readyPath, m, &ready) == nil && !ready {
		// A learner that was sent the database counts nothing as applied until the next entry, and this is one.
		_, _ = g.etcd.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET})
	}
	return ready
}
