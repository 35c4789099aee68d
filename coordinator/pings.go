package coordinator

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/rankcoord/rankcoord/coordinator/internal/embedetcd"
	"github.com/rankcoord/rankcoord/internal/gossip"
	"github.com/rankcoord/rankcoord/internal/model"
)

// pings keeps a pinger going round the nodes and coordinators that the store knows.
type pings struct {
	*gossip.Pinger
	self    string
	group   *embedetcd.Group    // may be nil
	tracked map[string]tracking // by node id, or by a coordinator's gossip name
}

type tracking struct {
	name, address string
	// registration starts a node's record afresh, so that a restarted agent is not taken for the dead one.
	registration int64
}

func (s *Server) newPings() *pings {
	return &pings{Pinger: s.gossip.Pinger(), self: s.name, group: s.group, tracked: map[string]tracking{}}
}

func (p *pings) track(state *model.State) {
	wanted := 0
	for id, n := range state.Nodes {
		if offer := state.Offer(n); offer != nil && offer.Gossip != "" && !n.Status.Left {
			was := p.tracked[id]
			if was.registration != n.Registration || was.address != offer.Gossip {
				p.follow(id, tracking{offer.GossipName(), offer.Gossip, n.Registration})
			}
			wanted++
		}
	}
	for name, address := range state.Coordinators {
		if name = gossipName(name); name != gossipName(p.self) {
			p.follow(name, tracking{name: name, address: address})
			wanted++
		}
	}
	if wanted == len(p.tracked) {
		return
	}
	for id, t := range p.tracked {
		_, coordinator := state.Coordinators[strings.TrimPrefix(id, gossipName(""))]
		if n := state.Nodes[id]; !coordinator && (state.Offer(n) == nil || n.Status.Left) {
			p.Forget(t.name)
			delete(p.tracked, id)
		}
	}
}

func (p *pings) follow(id string, t tracking) {
	if was, known := p.tracked[id]; known && was.name != t.name {
		p.Forget(was.name)
	}
	p.tracked[id] = t
	if address, err := netip.ParseAddrPort(t.address); err == nil {
		p.Track(t.name, address, strconv.FormatInt(t.registration, 10))
	}
}

// sighting is the pinger's word on a name. A new leader has never pinged the old
// one's launcher, but if it has seen that one's etcd die, a refusal is no firewall's.
func (p *pings) sighting(name string) model.Sighting {
	seen := p.Sighting(name)
	if process, ok := strings.CutPrefix(name, model.LauncherPrefix); ok && seen.Reach == model.Refuses && p.group != nil {
		seen.Worked = seen.Worked || p.group.Died(process)
	}
	return seen
}
