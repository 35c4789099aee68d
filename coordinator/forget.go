package coordinator

import (
	"net/http"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/httpserve"
	"github.com/rankcoord/rankcoord/internal/model"
)

// forget removes the records of nodes that have gone for good. If one of them has not, it removes none.
func (s *Server) forget(w http.ResponseWriter, r *http.Request) error {
	nodes, err := s.requestedNodes(r, httpserve.ParseQuery(r))
	if err != nil {
		return err
	}
	removals := map[string][]model.Removal{}
	err = s.read(r.Context(), func(state *model.State) error {
		for name, ids := range nodes {
			for _, id := range ids {
				if n := state.Nodes[id]; n != nil {
					if err := checkGone(state, n); err != nil {
						return err
					}
					removals[name] = append(removals[name], model.Removal{Node: id, StatusRevision: n.StatusRevision})
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for name := range nodes {
		if err := s.store.Forget(r.Context(), name, removals[name]); err != nil {
			return err
		}
	}
	return httpserve.WriteJSON(w, http.StatusOK, struct{}{})
}

// checkGone refuses a node that may be running, or that a plan still needs the record of.
func checkGone(state *model.State, n *model.Node) error {
	name := model.NodeName(n.ID)
	if n.Status != nil && nodeState(n) != api.Lost {
		return api.Errorf(api.CodeConflict, "%s is %s, and only a lost node can be forgotten: stop its agent, and wait until `coordctl nodes` shows it lost", name, nodeState(n))
	}
	for _, head := range state.Heads {
		// A share is released just after the plan has changed.
		share := n.Shares[head.UID]
		if _, seated := state.Plan(head.UID).NodeRank(n.ID); seated || share != nil && !share.Released {
			return api.Errorf(api.CodeConflict, "%s still has ranks in job %s: give the job another node, or delete it", name, head.Job)
		}
	}
	return nil
}
