package gossip

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"

	"github.com/hashicorp/memberlist"
)

// delegate is a Pool as memberlist calls it. The calls come under memberlist's
// lock, so nothing here calls back into it.
type delegate struct{ *Pool }

// NodeMeta returns the node's rank, when it joined, whether it has finished, and the name to ping it by.
func (d delegate) NodeMeta(int) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return fmt.Appendf(nil, "%d %d %t\n%s", d.cfg.NodeRank, d.joined, d.finished, d.name)
}

func readMeta(n *memberlist.Node) (nodeRank int, joined int64, peer Peer, err error) {
	numbers, name, _ := strings.Cut(string(n.Meta), "\n")
	if _, err = fmt.Sscan(numbers, &nodeRank, &joined, &peer.Finished); err == nil {
		peer.Name = name
		peer.Addr, err = netip.ParseAddrPort(n.Address())
	}
	return nodeRank, joined, peer, err
}

// NotifyJoin keeps the later of two entries for a node rank. An agent that has
// restarted at another address has both for a while.
func (d delegate) NotifyJoin(n *memberlist.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	nodeRank, joined, peer, err := readMeta(n)
	if err != nil || nodeRank == d.cfg.NodeRank || joined < d.alive[nodeRank] {
		return
	}
	peer.Finished = peer.Finished || d.peers[nodeRank].Finished
	if d.alive[nodeRank] = joined; d.peers[nodeRank] != peer {
		d.peers[nodeRank] = peer
		trySend(d.changed, struct{}{})
	}
}

func (d delegate) NotifyUpdate(n *memberlist.Node) { d.NotifyJoin(n) }

func (d delegate) NotifyLeave(n *memberlist.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if nodeRank, joined, _, err := readMeta(n); err == nil && joined == d.alive[nodeRank] {
		delete(d.alive, nodeRank)
		trySend(d.left, struct{}{})
	}
}

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}

// quietAfter logs nothing once ctx has ended: memberlist's goroutines outlive its Shutdown.
type quietAfter struct {
	slog.Handler
	ctx context.Context
}

func (q quietAfter) Enabled(ctx context.Context, level slog.Level) bool {
	return q.ctx.Err() == nil && q.Handler.Enabled(ctx, level)
}
