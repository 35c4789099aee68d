package embedetcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
	"go.etcd.io/raft/v3/raftpb"
)

// origin is how a member with no data gets into a cluster. The zero origin is
// that of a member that has data.
type origin struct {
	token   string   // found a cluster with this token, which makes its ID unique
	members []string // or join one that has admitted this member among these
}

// launch starts etcd without waiting for it to be ready.
func (s *Server) launch(from origin) (err error) {
	useSmallSegments()
	cfg, err := s.cfg.serverConfig(from, s.ClientPort(), s.guard.logger(s.cfg.Logger, &s.quiet))
	if err != nil {
		return err
	}
	if s.peers != nil {
		cfg.PeerTLSInfo = s.peers.tls
	} else if s.group != nil {
		cfg.PeerTLSInfo = s.group.tls
	}
	newServer := etcdserver.NewServer
	if s.cfg.inMemory {
		newServer = newInMemory
	}
	s.quiet.Store(true) // what goes wrong here comes back as the error
	if s.etcd, err = newServer(cfg); err != nil {
		if !s.dir.hasMember() && diskRemedy(err) == "" { // there is no data that could be at fault
			return fmt.Errorf("cannot start etcd in %s: %w", s.cfg.Dir, err)
		}
		return s.cfg.explain(err)
	}
	if s.quiet.Store(s.group != nil); s.group != nil { // whose members come and go as a matter of course
		s.group.etcd, s.group.links = s.etcd, *raftField[rafthttp.Transporter](s.etcd, "transport")
	}
	s.etcd.Start()
	return nil
}

// checkIdentity refuses data that was written under another address. Running
// on would make, say, three lone members look like one cluster of three.
func (s *Server) checkIdentity() error {
	m := s.etcd.Cluster().Member(s.etcd.MemberID())
	if _, want := s.cfg.identity(); m != nil && !slices.Contains(m.PeerURLs, want) {
		return fmt.Errorf("%s holds the data of %s, not of %s: start it with its former --peers and secret, "+
			"or restore a backup into an empty folder", s.cfg.Dir, describeMember(m.PeerURLs[0]), describeMember(want))
	}
	if s.cfg.lone() && s.etcd.Cluster().Member(s.etcd.MemberID()) == nil && len(s.etcd.Cluster().Members()) > 0 {
		// With no vote of its own it would wait for ever.
		return s.cfg.explain(&damage{log: errors.New("it belongs to another store than the database")})
	}
	return nil
}

func describeMember(peerURL string) string {
	if peerURL == loneURL {
		return "a member with no peers"
	}
	return "the member at " + peerURL
}

func (s *Server) startAlone(ctx context.Context) error {
	// A new store is hurried into its first election, which a launcher would
	// otherwise wait a second for. An old one must not be: Raft panics if an
	// election starts while etcd is trimming the log that it has just replayed.
	var hurry <-chan time.Time
	if !s.dir.hasMember() {
		hurry = time.Tick(time.Millisecond)
	}
	if err := s.launch(origin{token: rand.Text()}); err != nil {
		return err
	}
	if err := s.checkIdentity(); err != nil {
		return err
	}
	etcd, stuck := s.etcd, time.After(time.Minute)
	for {
		select {
		case <-stuck: // it has nobody to wait for
			return s.cfg.explain(errors.New("it was not ready after a minute"))
		case <-etcd.ReadyNotify():
			return nil
		case <-etcd.StoppingNotify():
			return s.errStopped()
		case <-ctx.Done():
			return fmt.Errorf("etcd was not ready in time: %w", context.Cause(ctx))
		case <-hurry:
			// Short ticks would do too, but would wake the process for as long as it runs.
			campaign(ctx, etcd)
		}
	}
}

// campaign starts an election once Raft has applied its log, by the message for handing over the lead.
func campaign(ctx context.Context, etcd *etcdserver.EtcdServer) {
	_ = etcd.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), To: new(uint64(etcd.MemberID()))})
}
