package embedetcd

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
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
	ec, err := s.cfg.embedConfig(s.ClientPort())
	if err != nil {
		return err
	}
	ec.ZapLoggerBuilder = embed.NewZapLoggerBuilder(newZapLogger(s.cfg.Logger, &s.closing))
	ec.InitialClusterToken = from.token
	if from.members != nil {
		ec.ClusterState, ec.InitialCluster = embed.ClusterStateFlagExisting, s.cfg.initialCluster(from.members)
	}
	if s.peers != nil {
		ec.PeerTLSInfo = s.peers.tls
	}
	defer func() {
		// This is how etcd reports data that it cannot read.
		if cause := recover(); cause != nil {
			err = s.errUnusable(cause)
		}
	}()
	if err := s.dir.checkDatabase(); err != nil {
		return s.errUnusable(err)
	}
	if s.etcd, err = embed.StartEtcd(ec); err != nil {
		return fmt.Errorf("cannot start etcd in %s: %w", s.cfg.Dir, err)
	}
	return nil
}

func (s *Server) errUnusable(cause any) error {
	return fmt.Errorf("etcd cannot use %s (%v): if it is damaged, empty it, then rejoin the peers or restore a backup", s.cfg.Dir, cause)
}

// checkIdentity refuses data that was written under another address. Running
// on would make, say, three lone members look like one cluster of three.
func (s *Server) checkIdentity() error {
	m := s.etcd.Server.Cluster().Member(s.etcd.Server.MemberID())
	if _, want := s.cfg.identity(); m != nil && !slices.Contains(m.PeerURLs, want) {
		return fmt.Errorf("%s holds the data of %s, not of %s: start it with its former --peers and secret, "+
			"or restore a backup into an empty folder", s.cfg.Dir, describeMember(m.PeerURLs[0]), describeMember(want))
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
	etcd := s.etcd.Server
	for {
		select {
		case <-etcd.ReadyNotify():
			return nil
		case <-etcd.StoppingNotify():
			return s.errStopped()
		case <-ctx.Done():
			return fmt.Errorf("etcd was not ready in time: %w", context.Cause(ctx))
		case <-hurry:
			// The message for handing over the lead starts an election, once Raft has applied
			// its log. Short ticks would too, but would wake the process for as long as it runs.
			_ = etcd.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), To: new(uint64(etcd.MemberID()))})
		}
	}
}
