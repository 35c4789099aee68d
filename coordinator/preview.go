package coordinator

import (
	"cmp"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/coordinator/internal/planner"
	"github.com/rankcoord/rankcoord/internal/jobfile"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/probe/device"
)

// Preview works out the plan that a job would get on some nodes, as
// api.Client.Nodes lists them. It needs no cluster, and changes none.
func Preview(spec api.JobSpec, nodes []api.Node) (api.Preview, error) {
	spec, err := jobfile.Check(spec)
	if err != nil {
		return api.Preview{}, err
	}
	var cfg planner.Config
	state, claims := stateOf(nodes, spec.Name)
	seats, byName, err := planner.Preview(cfg, spec, state, claims)
	if err != nil {
		return api.Preview{}, err
	}
	last := seats[len(seats)-1]
	v, err := newView(cfg, state, &model.Job{Spec: spec}, model.Outline{WorldSize: last.First + last.Ranks}, &model.Plan{Seats: seats})
	if err != nil {
		return api.Preview{}, err
	}
	// Where nodes differ, the first by name may not fit the layout at all, and there is nothing to compare.
	nameOrder, _ := placement.Report(cfg.Places(state, byName), spec.Layout)
	return api.Preview{Plan: v.describe(), Locality: v.locality(), NameOrder: nameOrder}, nil
}

// stateOf turns a list of nodes back into records. What the job of the given
// name holds counts as free, so that a running job can be planned again.
func stateOf(nodes []api.Node, job string) (*model.State, *planner.Claims) {
	state := model.NewState()
	claims := planner.NewClaims(state)
	for _, n := range nodes {
		if n.Launcher != "" {
			continue
		}
		offer := &model.Offer{
			Name: n.Name, BootID: cmp.Or(n.BootID, n.Name), Address: n.Address, Cores: n.Cores,
			Prefer: n.Prefer, Labels: n.Labels, Topology: n.Topology, NVLink: n.NVLinkDomain, Devices: make([]device.Info, 0, len(n.Devices)),
		}
		status := &model.Status{Offer: n.Name, Blind: n.ProbeFailure, Unfit: n.Unfit}
		for position, d := range n.Devices {
			offer.Devices = append(offer.Devices, d.Info)
			if d.Health == device.Failed || d.Health == device.Busy || d.Job == "" && d.Reason != "" {
				status.Conditions = append(status.Conditions, model.Condition{Device: position, Health: d.Health, Reason: d.Reason})
			}
			if d.Job != "" && d.Job != job {
				claims.Add(&planner.Claim{Job: d.Job, UID: d.Job, Node: n.Name}, offer, position)
			}
		}
		node := state.Node(n.Name)
		state.Offers[n.Name], node.Status, node.Drained, node.DrainReason = offer, status, n.Drained, n.DrainReason
		if node.Alive = n.State == api.Ready && !n.HeldOut; !node.Alive {
			node.Verdict = model.Verdict{State: api.Lost, Reason: cmp.Or(n.Reason, n.HeldOutReason, "it is not ready")}
		}
	}
	return state, claims
}
