package coordinator

import (
	"maps"
	"net/netip"
	"slices"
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
	tracked map[string]tracking // by node id
	ids     map[string]string   // of the node that each gossip name was last tracked for
	// coordinators has the addresses of those that are pinged, by name.
	coordinators map[string]string
}

type tracking struct {
	name, address string
	// registration starts a node's record afresh, so that a restarted agent is not taken for the dead one.
	registration int64
}

func (s *Server) newPings() *pings {
	return &pings{Pinger: s.gossip.Pinger(), self: s.name, group: s.group, tracked: map[string]tracking{}, ids: map[string]string{}}
}

// track follows the changes to a state, and adds to them the nodes of which pings have brought news.
func (p *pings) track(state *model.State, touched *model.Touched) {
	ids := slices.Collect(maps.Keys(touched.Nodes))
	if touched.All {
		ids = slices.AppendSeq(slices.Collect(maps.Keys(p.tracked)), maps.Keys(state.Nodes))
	}
	for _, id := range ids {
		p.trackNode(state, id)
	}
	if !maps.Equal(p.coordinators, state.Coordinators) {
		p.trackCoordinators(state.Coordinators)
	}
	for _, name := range p.TakeNews() {
		if id, isNode := p.ids[name]; isNode {
			touched.Node(id)
		}
	}
}

func (p *pings) trackNode(state *model.State, id string) {
	var t tracking
	n, was := state.Nodes[id], p.tracked[id]
	if offer := state.Offer(n); offer != nil && offer.Gossip != "" && !n.Status.Left {
		t = tracking{offer.GossipName(), offer.Gossip, n.Registration}
	}
	if was.name != t.name && p.ids[was.name] == id {
		p.Forget(was.name)
		delete(p.ids, was.name)
	}
	switch t {
	case was:
	case tracking{}:
		delete(p.tracked, id)
	default:
		p.tracked[id], p.ids[t.name] = t, id
		p.follow(t.name, t.address, strconv.FormatInt(t.registration, 10))
	}
}

func (p *pings) trackCoordinators(live map[string]string) {
	for name := range p.coordinators {
		if _, stays := live[name]; !stays {
			p.Forget(gossipName(name))
		}
	}
	for name, address := range live {
		if name != p.self {
			p.follow(gossipName(name), address, "")
		}
	}
	p.coordinators = maps.Clone(live)
}

func (p *pings) follow(name, address, life string) {
	if address, err := netip.ParseAddrPort(address); err == nil {
		p.Track(name, address, life)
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
