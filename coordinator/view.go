package coordinator

import (
	"maps"
	"slices"
	"sync"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/coordinator/internal/placement"
	"github.com/rankcoord/rankcoord/coordinator/internal/planner"
	"github.com/rankcoord/rankcoord/groups"
	"github.com/rankcoord/rankcoord/internal/model"
	"github.com/rankcoord/rankcoord/internal/workerenv"
)

// view is one generation with all that is needed to answer for it. It never changes.
type view struct {
	job     *model.Job
	outline model.Outline
	plan    *model.Plan
	offers  []*model.Offer // by node rank
	places  []placement.Node
	groups  *groups.Map

	locality  func() []api.Locality
	endpoints func() string
	// These are what the agents of a Paddle or a MindSpore job fetch.
	gzippedEndpoints, gzippedRankTable func() ([]byte, error)
}

// viewCache has the view of each job's latest generation that has been asked about.
type viewCache struct {
	mu    sync.Mutex
	byUID map[string]*view
}

// view returns a job's latest plan, or says why it has none.
func (s *Server) view(state *model.State, ref api.JobRef) (*view, error) {
	job := state.Jobs[ref.Name]
	if err := model.Match(job, ref); err != nil {
		return nil, err
	}
	head, plan := state.Heads[ref.Name], state.Plan(job.UID)
	switch {
	case plan == nil:
		return nil, model.NotRunning(job.Describe(head))
	case !planner.Confirmed(state, head):
		return nil, api.Errorf(api.CodeWaiting, "job %s comes from a backup, and its nodes have yet to confirm its generation", ref.Name)
	}

	c := &s.views
	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.byUID[job.UID]; v != nil && v.plan == plan {
		return v, nil
	}
	v, err := newView(s.cfg.planning, state, job, head.Outline, plan)
	if err != nil {
		return nil, err
	}
	if c.byUID == nil {
		c.byUID = map[string]*view{}
	}
	maps.DeleteFunc(c.byUID, func(uid string, old *view) bool { return state.Plan(uid) != old.plan })
	c.byUID[job.UID] = v
	return v, nil
}

func newView(cfg planner.Config, state *model.State, job *model.Job, outline model.Outline, plan *model.Plan) (*view, error) {
	all, err := groups.New(job.Spec.Layout, outline.WorldSize)
	if err != nil {
		return nil, err
	}
	v := &view{job: job, outline: outline, plan: plan, groups: all, places: cfg.Places(state, plan.Seats)}
	for _, seat := range plan.Seats {
		v.offers = append(v.offers, state.Offers[seat.Offer])
	}
	v.locality = sync.OnceValue(func() []api.Locality {
		locality, _ := placement.Report(v.places, job.Spec.Layout) // fails only where groups.New does
		return locality
	})
	v.endpoints = sync.OnceValue(func() string {
		if job.Spec.Framework != api.Paddle {
			return ""
		}
		return workerenv.Endpoints(v.describe())
	})
	v.gzippedEndpoints, v.gzippedRankTable = sync.OnceValues(gzipped(v.writeEndpoints)), sync.OnceValues(gzipped(v.writeRankTable))
	return v, nil
}

func (v *view) part(nodeRank int) workerenv.Part {
	return workerenv.Part{
		Job: v.job.Spec.Name, UID: v.job.UID, Outline: v.outline, Terms: model.TermsOf(&v.job.Spec), Groups: v.groups,
		NodeRank: nodeRank, Seat: v.plan.Seats[nodeRank], Offer: v.offers[nodeRank], Endpoints: v.endpoints(),
	}
}

func (v *view) describe() api.Plan {
	plan := v.heading()
	plan.Nodes = slices.AppendSeq(plan.Nodes, v.nodes)
	return plan
}

// heading is describe without the nodes.
func (v *view) heading() api.Plan {
	return api.Plan{
		Job: v.job.Spec.Name, UID: v.job.UID, Generation: v.outline.Generation, WorldSize: v.outline.WorldSize,
		MasterAddr: v.outline.MasterAddr, MasterPort: v.outline.MasterPort, Nodes: []api.PlanNode{},
	}
}

// nodes yields the plan's nodes, by node rank.
func (v *view) nodes(yield func(api.PlanNode) bool) {
	for i, seat := range v.plan.Seats {
		offer := v.offers[i]
		node := api.PlanNode{
			Name: offer.Name, Address: offer.Address, FirstRank: seat.First, Ranks: seat.Ranks,
			Devices: seat.DevicesIn(offer), Ports: seat.Ports, Topology: v.places[i].Path, NVLinkDomain: offer.NVLink,
		}
		if !yield(node) {
			return
		}
	}
}
