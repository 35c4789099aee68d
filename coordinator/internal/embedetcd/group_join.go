package embedetcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"

	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/httpserve"
)

// The routes that a Group adds to the peer port.
const (
	enterPath  = "/rankcoord/enter"
	readyPath  = "/rankcoord/ready"
	resignPath = "/rankcoord/resign"
)

const (
	groupPace = 5 * time.Millisecond
	// resignLimit bounds handing over. A member that has not is missed, as one that is killed would be.
	resignLimit = 2 * time.Second
	// lastToLeave is how long a leader that resigns lets its followers go first, as they all do when a job ends.
	lastToLeave = 30 * time.Millisecond
)

// openPort opens the peer port, unless it is open.
func (g *Group) openPort() (_ *peerPort, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.port != nil {
		return g.port, nil
	}
	s := g.server
	cfg := s.cfg
	if cfg.Secret != nil {
		cfg.Host = "" // the member's address may change
	}
	if g.port, err = openPeerPort(cfg, g.tls, false); err != nil {
		return nil, fmt.Errorf("cannot open etcd's peer port: %w", err)
	}
	port := g.port
	s.tasks.Go(func() { s.fail(port.serve()) })
	if g.etcd != nil {
		g.serve(port)
	}
	return port, nil
}

// serve puts the launched etcd behind the peer port.
func (g *Group) serve(port *peerPort) {
	handle(port, enterPath, g.enter)
	handle(port, resignPath, func(ctx context.Context, m Member) (any, error) { return nil, g.Remove(ctx, m) })
	handle(port, readyPath, func(context.Context, Member) (any, error) { return g.ready(), nil })
	port.mux.Handle(rafthttp.RaftSnapshotPrefix, lendFolder(g.life, g.etcd, http.HandlerFunc(port.serveRaft)))
	port.announce("", g.etcd)
	g.server.tasks.Go(g.watch)
}

func handle(port *peerPort, path string, answer func(context.Context, Member) (any, error)) {
	port.mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var m Member
		var result any
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessage)).Decode(&m)
		if err == nil {
			result, err = answer(context.WithoutCancel(r.Context()), m)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = httpserve.WriteJSON(w, http.StatusOK, result)
	})
}

func (g *Group) call(ctx context.Context, peer, path string, m Member, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout+changeTimeout)
	defer cancel()
	body, _ := json.Marshal(m) // it has only numbers and text
	return g.openedPort().call(ctx, http.MethodPost, peer, path, body, answer)
}

func (g *Group) openedPort() *peerPort {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.port
}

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
func (g *Group) enter(ctx context.Context, m Member) (_ any, err error) {
	if r := g.openedPort().ask(ctx, m.Peer); r.err != nil {
		return nil, fmt.Errorf("it cannot reach %s: %w", m.Peer, r.err)
	}
	err = g.change(ctx, func(ctx context.Context) ([]*membership.Member, error) {
		switch members := g.Members(); {
		case slices.ContainsFunc(members, func(other Member) bool { return other.Peer == m.Peer && other.Learner }):
			return nil, nil
		case len(members) > GroupSize:
			return nil, errors.New("the group is full")
		}
		cfg := g.server.cfg
		return g.etcd.AddMember(ctx, membership.Member{
			ID:             types.ID(rand.Uint64()),
			RaftAttributes: membership.RaftAttributes{PeerURLs: []string{cfg.url(m.Peer).String()}, IsLearner: true},
			Attributes:     membership.Attributes{Name: m.Name, ClientURLs: []string{cfg.url(net.JoinHostPort(m.Host(), strconv.Itoa(m.ClientPort))).String()}},
		})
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
