package coordinator

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/coordinator/internal/planner"
	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/model"
)

// witness keeps gossip asking after the nodes and coordinators that the store knows.
type witness struct {
	*gossip.Witness
	self    string
	tracked map[string]tracking // by node id, or by a coordinator's gossip name
}

type tracking struct {
	name, address string
	// registration starts a node's record afresh, so that a restarted agent is not taken for the dead one.
	registration int64
}

func (w *witness) track(state *model.State) {
	wanted := 0
	for id, n := range state.Nodes {
		if offer := state.Offer(n); offer != nil && offer.Gossip != "" && !n.Status.Left {
			was := w.tracked[id]
			if was.registration != n.Registration || was.address != offer.Gossip {
				w.follow(id, tracking{offer.GossipName(), offer.Gossip, n.Registration})
			}
			wanted++
		}
	}
	for name, address := range state.Coordinators {
		if name = gossipName(name); name != gossipName(w.self) {
			w.follow(name, tracking{name: name, address: address})
			wanted++
		}
	}
	if wanted == len(w.tracked) {
		return
	}
	for id, t := range w.tracked {
		_, coordinator := state.Coordinators[strings.TrimPrefix(id, gossipName(""))]
		if n := state.Nodes[id]; !coordinator && (state.Offer(n) == nil || n.Status.Left) {
			w.Forget(t.name)
			delete(w.tracked, id)
		}
	}
}

func (w *witness) follow(id string, t tracking) {
	if was, known := w.tracked[id]; known && was.name != t.name {
		w.Forget(was.name)
	}
	w.tracked[id] = t
	if address, err := netip.ParseAddrPort(t.address); err == nil {
		w.Track(t.name, address, strconv.FormatInt(t.registration, 10))
	}
}

var reaches = [...]planner.Reach{
	gossip.Unasked: planner.Unasked, gossip.Answers: planner.Answers, gossip.Refuses: planner.Refuses, gossip.Silent: planner.Silent,
}

func (w *witness) sighting(name string) planner.Sighting {
	seen := w.Contact(name)
	return planner.Sighting{Reach: reaches[seen.Reach], At: seen.At, Since: seen.Since, Worked: seen.Worked}
}
