package coordinator

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/planner"
	"github.com/rankcoord/rankcoord/internal/hostlist"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

func (s *Server) listNodes(w http.ResponseWriter, r *http.Request) error {
	if err := httpserve.ParseQuery(r).Err(); err != nil {
		return err
	}
	var nodes []*listedNode
	brief := r.Header.Get("Prefer") == api.PreferMinimal
	err := s.read(r.Context(), func(state *model.State) error {
		var claims *planner.Claims
		if !brief {
			claims = planner.NewClaims(state)
		}
		for _, n := range state.Nodes {
			if offer := listedOffer(state, n); offer != nil {
				listed := &listedNode{Node: s.describeNode(state, n), devices: offer.Devices, status: n.Status}
				for position := 0; !brief && position < len(offer.Devices); position++ {
					listed.claims = append(listed.claims, claims.Of(offer, position))
				}
				nodes = append(nodes, listed)
			}
		}
		for _, node := range vacantNames(state) {
			nodes = append(nodes, &listedNode{Node: node})
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(nodes, func(a, b *listedNode) int {
		return cmp.Or(hostlist.Compare(a.Name, b.Name), hostlist.Compare(a.Launcher, b.Launcher))
	})
	describe := (*listedNode).inFull
	if brief {
		describe = (*listedNode).inBrief
	}
	defer s.waiters.AllowSlowReader(w, r)()
	return httpserve.WriteList(w, map[string][]api.Node{"nodes": {}}, func(yield func(api.Node) bool) {
		for _, n := range nodes {
			if !yield(describe(n)) {
				return
			}
		}
	})
}

// listedNode is a node whose devices have yet to be described. They are most
// of its size, so that is left until it is sent, outside the mirror's lock.
type listedNode struct {
	api.Node
	devices []device.Info
	status  *model.Status
	claims  []*planner.Claim // by device; inBrief needs none
}

func (s *Server) describeNode(state *model.State, n *model.Node) api.Node {
	offer := state.Offer(n)
	node := api.Node{
		Name: offer.Name, State: nodeState(n), Reason: n.Verdict.Reason, Address: offer.Address, BootID: offer.BootID, Version: offer.Version,
		Unfit: n.Status.Unfit, HeldOutReason: n.Verdict.Blamed, LeaseOnly: n.Verdict.LeaseOnly || offer.Gossip == "",
		Cores: offer.Cores, Prefer: offer.Prefer, ProbeFailure: n.Status.Blind, Notes: n.Status.Notes, Labels: offer.Labels,
		Topology: s.cfg.planning.Place(offer), NVLinkDomain: offer.NVLink,
	}
	if n.Verdict.HeldUntil.After(time.Now()) {
		node.HeldOutReason = cmp.Or(node.HeldOutReason, "it keeps being lost")
	}
	node.HeldOut = node.HeldOutReason != ""
	node.DrainReason, node.Drained = state.Drain(n)
	if offer.Launcher != nil {
		node.Launcher = offer.Launcher.Job
	}
	for _, share := range n.Shares {
		if !share.Released {
			node.Jobs = append(node.Jobs, share.Job)
		}
	}
	slices.SortFunc(node.Jobs, hostlist.Compare)
	return node
}

// inBrief has only the devices that are busy, have failed or have a warning.
func (n *listedNode) inBrief() api.Node {
	node := n.Node
	node.Labels, node.Devices = nil, []api.NodeDevice{}
	for position := range n.devices {
		if c := n.status.Condition(position); c.Health != device.Free || c.Reason != "" {
			node.Devices = append(node.Devices, api.NodeDevice{Info: n.devices[position], Health: c.Health, Reason: c.Reason})
		}
	}
	return node
}

func (n *listedNode) inFull() api.Node {
	node := n.Node
	node.Devices = make([]api.NodeDevice, len(n.devices))
	inService := node.State == api.Ready && !node.Drained && !node.HeldOut && node.Unfit == ""
	for position, info := range n.devices {
		condition := n.status.Condition(position)
		d := api.NodeDevice{Info: info, Health: condition.Health, Reason: condition.Reason}
		if claim := n.claims[position]; claim != nil {
			if d.Job = claim.Job; claim.Released {
				d.Reason = cmp.Or(d.Reason, "being released")
			}
		}
		d.Usable = inService && d.Health == device.Free && d.Job == ""
		node.Devices[position] = d
	}
	return node
}

// nodeState is the leader's verdict, which a lease that has just expired is ahead of.
func nodeState(n *model.Node) api.NodeState {
	if n.Alive {
		return cmp.Or(n.Verdict.State, api.Ready)
	}
	if n.Verdict.State == api.Lost {
		return api.Lost
	}
	return api.Detached
}

// vacantNames describes the names that have a drain or faults on record but no
// agent, which an operator must be able to find in order to undrain them.
func vacantNames(state *model.State) (nodes []api.Node) {
	vacant := map[string]bool{}
	for name := range state.Faults {
		vacant[name] = true
	}
	for id, n := range state.Nodes {
		if n.Drained && id == model.NodeName(id) {
			vacant[id] = true
		}
	}
	for id, n := range state.Nodes {
		if listedOffer(state, n) != nil {
			delete(vacant, model.NodeName(id))
		}
	}
	for name := range vacant {
		node := api.Node{Name: name, State: api.Lost, Reason: "no agent is running under this name"}
		node.DrainReason, node.Drained = state.Drain(&model.Node{ID: name})
		for _, faults := range state.Faults[name] {
			for identity, reason := range faults.Devices {
				node.Notes = append(node.Notes, fmt.Sprintf("device %s failed: %s", identity, reason))
			}
		}
		slices.Sort(node.Notes)
		node.Notes = slices.Compact(node.Notes)
		nodes = append(nodes, node)
	}
	return nodes
}

// listedOffer returns a node's offer, or nil if it has none or is a launcher that has left.
func listedOffer(state *model.State, n *model.Node) *model.Offer {
	if n.Status == nil || n.Status.Left {
		return nil
	}
	return state.Offer(n)
}
