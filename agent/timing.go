package agent

import (
	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/await"
	"github.com/rankcoord/rankcoord/internal/etcdstore"
)

// recordStart passes on a supervisor's measurements, for the leader to add to the generation's event.
func (n *Node) recordStart(g etcdstore.Generation, start api.Start) {
	_ = await.Retry(n.ctx, n.log, "recording how long a generation took to start", func() error { // it fails only with ctx
		store, err := n.connected()
		if err != nil {
			return err
		}
		return store.RecordStart(n.ctx, g, start)
	})
}
