package embedetcd

import (
	"math/rand/v2"
	"net/url"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
)

// changeTimeout bounds one change of membership.
const changeTimeout = 4 * time.Second

func addressOf(m *membership.Member) string { return hostOf(m.PeerURLs[0]) }

func hostOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	return u.Host
}

// newLearner describes a newcomer at a peer address. Its ID is random, because etcd
// makes its own from the time in seconds, and so would give a quick retry a removed one.
func (c Config) newLearner(peer string) membership.Member {
	return membership.Member{
		ID:             types.ID(rand.Uint64()),
		RaftAttributes: membership.RaftAttributes{PeerURLs: []string{c.url(peer).String()}, IsLearner: true},
	}
}

// leads reports whether a member, which may not have been launched yet, believes that it is Raft's leader.
func leads(etcd *etcdserver.EtcdServer) bool { return etcd != nil && etcd.Leader() == etcd.MemberID() }
